# shellcheck shell=bash
# What the project's scripts share: installing missing packages, building, and using the build.
# Most call only `prepare`. Messages go to standard error.
#
#   GPUSPECTROGRAM_BUILD_DIR=DIR   build there, not in build-local/
#   GPUSPECTROGRAM_NO_INSTALL=1    never install packages
#   GPUSPECTROGRAM_NO_BUILD=1      install and build nothing: use the plugins and tools on the paths

project_root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build_dir=$(realpath -m -- "${GPUSPECTROGRAM_BUILD_DIR:-$project_root/build-local}")

# Where ccache is installed, this keeps it from preprocessing each new file a second time.
export CCACHE_DEPEND=${CCACHE_DEPEND-1}

product_packages=(
  gcc g++ meson ninja-build pkg-config
  libgstreamer1.0-dev libgstreamer-plugins-base1.0-dev libjson-c-dev libuchardet-dev libdlpack-dev
  libsndfile1-dev libflac-dev libmpg123-dev libogg-dev libopus-dev libvorbis-dev
  libavformat-dev libavcodec-dev libavutil-dev
  libcairo2-dev libpango1.0-dev fonts-dejavu-core gobject-introspection libgirepository1.0-dev
  gstreamer1.0-tools gstreamer1.0-plugins-base gstreamer1.0-plugins-good
)
# shellcheck disable=SC2034 # for the scripts that test
test_packages=(python3-numpy python3-gi gir1.2-gstreamer-1.0 gir1.2-gst-plugins-base-1.0
  python3-dev python3-xarray python3-netcdf4 python3-soundfile
  libfftw3-dev parallel binutils strace ffmpeg sox gstreamer1.0-libav gstreamer1.0-plugins-bad
  pulseaudio pulseaudio-utils gir1.2-gst-rtsp-server-1.0)

say() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
}

die() {
  say "$@"
  exit 1
}

# Prints the comment that opens the running script.
print_usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
}

# install_packages PACKAGE...: installs those that are missing, on Debian and Ubuntu.
install_packages() {
  [[ -z ${GPUSPECTROGRAM_NO_INSTALL:-} ]] || return 0
  if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    say "this is not Debian or Ubuntu, so nothing is installed for you. If a step fails," \
      "install your system's equivalents of: $*"
    return 0
  fi

  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local remedy="as root, run: apt-get install ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "packages are missing and there is no sudo; $remedy"
    as_root=(sudo)
  fi
  say "installing missing packages${as_root[*]:+ with sudo}: ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -y
    -o DPkg::Lock::Timeout=600)
  "${apt[@]}" update >&2 || say "could not refresh the package lists; trying the old ones"
  "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null ||
    die "could not install the packages; $remedy"
}

# NVIDIA's installer leaves nvcc off the PATH.
find_nvcc() {
  local cuda_bin=${CUDA_HOME:-/usr/local/cuda}/bin
  if ! command -v nvcc >/dev/null && [[ -x $cuda_bin/nvcc ]]; then
    PATH=$PATH:$cuda_bin
  fi
  command -v nvcc >/dev/null
}

# For each GPU here, the newest architecture that nvcc knows and the card runs. With no GPU
# visible, as while a container is built, it prints nothing, which builds for every card: PTX alone
# would not run on a driver that is older than the toolkit. Tests set archs_without_gpu instead.
local_gpu_archs() {
  local card archs
  archs=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | tr -d . |
    grep -xE '[0-9]+' | while read -r card; do
    nvcc --list-gpu-arch | sed 's/^compute_//' | sort -n |
      awk -v card="$card" '$1 >= 75 && $1 <= card + 0' | tail -n 1
  done | sort -nu | paste -sd,) || true
  echo "${archs:-${archs_without_gpu:-}}"
}

# quietly WHAT COMMAND...: shows the command's output only if it fails.
quietly() {
  local what=$1 output
  shift
  output=$("$@" 2>&1) && return 0
  tail -n 60 <<<"$output" >&2
  die "$what failed"
}

# configure_build [MESON_OPTION...]: a new build folder gets code for this machine's GPUs only.
configure_build() {
  local options=(-Dtests=disabled)
  if [[ -f $build_dir/build.ninja ]]; then
    (($# == 0)) || quietly "configuring" meson configure "$build_dir" "$@"
    return
  fi
  if command -v nvcc >/dev/null; then
    options+=("-Dgpu_archs=$(local_gpu_archs)")
  else
    say "nvcc was not found, so this build has the CPU back end only"
  fi
  # A precompiled header shortens the first build, but ccache cannot keep what was built with one.
  command -v ccache >/dev/null || options+=(-Db_pch=true)
  quietly "configuring" meson setup "$build_dir" "$project_root" "${options[@]}" "$@"
  grep -o 'This build has the CPU back end only.*' "$build_dir/meson-logs/meson-log.txt" >&2 || true
}

# build_project [MESON_OPTION...]: brings build_dir up to date. Callers may run side by side.
build_project() {
  local lock
  find_nvcc || true
  mkdir -p "$build_dir" || die "cannot make $build_dir; set GPUSPECTROGRAM_BUILD_DIR"
  exec {lock}<"$build_dir"
  flock "$lock"
  configure_build "$@"
  if [[ $(ninja -C "$build_dir" -n 2>&1) != *"no work to do"* ]]; then
    say "building in $build_dir"
    if [[ -t 2 ]]; then
      ninja -C "$build_dir" >&2 || die "building failed"
    else
      quietly "building" ninja -C "$build_dir"
    fi
  fi
  flock -u "$lock"
  exec {lock}<&-
}

# Puts the build's plugins and tools ahead of installed ones.
use_build() {
  local plugins=$build_dir/gst/elements:$build_dir/gst/view
  local others=${GST_PLUGIN_PATH_1_0:-${GST_PLUGIN_PATH:-}}
  export GST_PLUGIN_PATH_1_0=$plugins${others:+:$others}
  export GST_REGISTRY_1_0=$build_dir/registry.bin
  export PATH=$build_dir/cli:$PATH
}

# prepare [PACKAGE...]: all that a script needs before it runs a pipeline.
prepare() {
  [[ -z ${GPUSPECTROGRAM_NO_BUILD:-} ]] || return 0
  install_packages "${product_packages[@]}" "$@"
  build_project
  use_build
}
