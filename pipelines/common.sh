# shellcheck shell=bash
# What the scripts share. Each builds the project if need be before it does its job.

# shellcheck source=../tools/lib/setup.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tools/lib/setup.sh"

# shellcheck disable=SC2034 # for the scripts that listen
microphone_packages=(gstreamer1.0-pulseaudio gstreamer1.0-alsa)

# check_usage FEWEST "$@": answers --help, and too few arguments.
check_usage() {
  local fewest=$1
  shift
  case ${1:-} in
    -h | --help) print_usage && exit ;;
    --source | --source=* | --screen | --screen=*) return 0 ;; # the command reads these
    -?*) say "unknown option $1" ;;
    *) (($# < fewest)) || return 0 ;;
  esac
  print_usage >&2
  exit 2
}
