# shellcheck shell=bash
# What the pipelines share: passing file names to gst-launch-1.0, and saying what came of a run.

# shellcheck source=../tools/lib/setup.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tools/lib/setup.sh"

# gst-launch-1.0's report is read below, so it must not be translated. This outranks LC_ALL.
export LANGUAGE=C

# check_usage FEWEST "$@": answers --help, and too few arguments.
check_usage() {
  local fewest=$1
  shift
  case ${1:-} in
    -h | --help) print_usage && exit ;;
    -*) say "unknown option $1" ;;
    *) (($# < fewest)) || return 0 ;;
  esac
  print_usage >&2
  exit 2
}

# Prints text as a property value for gst-launch-1.0: a quoted string of octal escapes, itself
# escaped for the pipeline's syntax. Plain quoting fails on some mixes of quotes and backslashes.
escape() {
  printf '\\"%s\\"' "$(printf '%s' "$1" | od -An -v -to1 | tr -d '\n' | sed 's/ /\\\\/g')"
}

# Prints text without what a pipeline description cannot hold: control codes and invalid UTF-8.
printable() {
  printf '%s' "$1" | tr '[:cntrl:]' _ | { iconv -c -f UTF-8 -t UTF-8 2>/dev/null || true; }
}

check_input() {
  [[ -e $1 ]] || die "$1: no such file"
  [[ ! -d $1 ]] || die "$1 is a folder; pipelines/batch analyses folders"
  [[ -r $1 ]] || die "$1: no permission to read it"
  [[ -s $1 || ! -f $1 ]] || die "$1 is empty"
}

check_output() {
  [[ $1 == *.npy ]] || die "the output's name must end in .npy: $1"
  [[ $1 == "$(printable "$1")" ]] || die "the output's name must be printable UTF-8: $1"
  [[ -d $(dirname -- "$1") ]] || die "cannot write $1: its folder does not exist"
}

# decode FILE ELEMENT...: gst-launch-1.0 -v on FILE's audio. A descriptor carries any file name.
decode() {
  local file=$1
  shift
  gst-launch-1.0 -e -v --no-fault filesrc location=/dev/fd/3 ! \
    decodebin caps=audio/x-raw expose-all-streams=false ! "$@" 3<"$file"
}

# warn_if_cut "2 / 11 seconds": decoders take the end of a cut file for the end of the audio.
warn_if_cut() {
  [[ $1 =~ ^([0-9]+)\ /\ ([0-9]+) ]] || return 0
  local reached=${BASH_REMATCH[1]} stated=${BASH_REMATCH[2]}
  ((reached + 2 >= stated)) ||
    echo "WARNING: The audio ends after $reached s, but the file says that it lasts $stated s." >&2
}

# Turns gst-launch-1.0's report into progress, the back end's name and its messages.
summarize_report() {
  local line progress='' cause='' in_ogg='' start='' end='\n'
  [[ ! -t 2 ]] || { start='\033[K' end='\r'; }
  trap '' INT
  while IFS= read -r line; do
    case $line in
      progress\ *)
        progress=${line#*): }
        [[ $line == *"(00:00:00)"* ]] || printf "${start}analysed %s$end" "$progress" >&2
        ;;
      *"active-backend = "*) printf "${start}back end: %s\n" "${line##* }" >&2 ;;
      Interrupt:*)
        cause=$line
        printf '\n%s\n' "stopped early: the output holds what was analysed so far" >&2
        ;;
      "ERROR: pipeline doesn't want to preroll.") ;;
      ERROR:\ from*)
        # Later errors follow from the first.
        [[ $cause == ERROR* ]] || printf "${start}ERROR: %s\n" "${line#*: *: }" >&2
        cause=$line
        ;;
      WARNING:\ from*) printf "${start}WARNING: %s\n" "${line#*: *: }" >&2 ;;
      ERROR:* | WARNING:*) printf "$start%s\n" "$line" >&2 ;;
      Missing\ element*) say "$line; try gstreamer1.0-libav or gstreamer1.0-plugins-bad" ;;
      *GstOggDemux*:) in_ogg=1 ;;
      *"reason not-linked"*)
        [[ -z $in_ogg ]] || say "of the scripts, only pipelines/batch reads chained Ogg files"
        ;;
    esac
  done
  printf %b "$start" >&2
  [[ -n $cause ]] || warn_if_cut "$progress"
}

# audio_field FILE rate|channels: prints that number, or says why there is none and fails.
audio_field() {
  local report
  report=$(decode "$1" fakesink num-buffers=1 2>&1) || summarize_report <<<"$report"
  # wavparse would never end such a file.
  [[ $report != *"data flow before segment"* ]] || die "$1 ends inside its header"
  sed -n "s/.*caps = audio.x-raw,.* $2=(int)\([0-9]*\).*/\1/p" <<<"$report" | tail -n 1 | grep . ||
    die "found no audio in $1"
}

# analyse FILE ELEMENT...: runs FILE's audio through the elements, or says why not and exits.
analyse() {
  local file=$1
  shift
  # The sinks would replace earlier results before a bad file is noticed. A pipe reads only once.
  [[ ! -f $file ]] || audio_field "$file" rate >/dev/null
  trap : INT
  decode "$file" progressreport name=progress update-freq=1 ! "$@" 2>&1 | summarize_report ||
    die "could not analyse $file"
  trap - INT
}

# Prints the shape in a NumPy file's header, such as "(684, 1, 513)".
array_shape() {
  head -c 256 -- "$1" | LC_ALL=C grep -aom1 '([0-9, ]*)' | tr -s ' ' | sed 's/( /(/'
}

# describe_array FILE.npy AXES
describe_array() {
  local shape
  shape=$(array_shape "$1")
  echo "wrote $1: shape $shape, $2"
  echo "wrote ${1%.npy}.json: the settings, units, bin frequencies and times"
  [[ $shape != "(0,"* ]] || say "the array is empty: the audio is shorter than one frame"
}

# shellcheck disable=SC2034 # for the scripts that listen
microphone_packages=(gstreamer1.0-pulseaudio gstreamer1.0-alsa)

# Sets the array `microphone` to a source. Where there is none, autoaudiosrc would give silence.
# shellcheck disable=SC2034
choose_microphone() {
  read -ra microphone <<<"${GPUSPECTROGRAM_SOURCE:-autoaudiosrc}"
  [[ -z ${GPUSPECTROGRAM_SOURCE:-} ]] || return 0
  [[ $(gst-launch-1.0 -v autoaudiosrc ! fakesink num-buffers=1 2>&1) != *fake-auto* ]] ||
    die "found no microphone; GPUSPECTROGRAM_SOURCE can name one, such as \"alsasrc device=hw:1\""
}
