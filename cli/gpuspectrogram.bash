# shellcheck shell=bash
# Completion for gpuspectrogram. The command itself lists its subcommands, options and settings.
_gpuspectrogram() {
  # Bash splits a word at "=", so take the whole of it from the line.
  local line=${COMP_LINE:0:COMP_POINT}
  local word=${line##*[[:space:]]}
  if ((COMP_CWORD == 1)); then
    mapfile -t COMPREPLY < <("$1" --complete "$word" 2>/dev/null)
    return
  fi

  # Files come first. Where nothing is offered, bash completes a file's name.
  COMPREPLY=()
  [[ $word == -* ]] || ! compgen -f -- "$word" >/dev/null || return 0
  mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[1]}" "$word" 2>/dev/null)
  [[ ${COMPREPLY[0]:-} != *= ]] || compopt -o nospace 2>/dev/null || true
}
complete -o default -F _gpuspectrogram gpuspectrogram
