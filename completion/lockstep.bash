# shellcheck shell=bash
# Completion for bash. The program says what may come next; src/cli/completion.hpp describes its answer.

_lockstep() {
  local words=() answer index word glue=
  # bash breaks words at = and :, and the program wants them whole.
  for ((index = 1; index <= COMP_CWORD; index++)); do
    word=${COMP_WORDS[index]}
    if [[ -n $word && ${#words[@]} -gt 0 && ($word == [=:]* || -n $glue) ]]; then
      words[-1]+=$word
    else
      words+=("$word")
    fi
    if [[ $word == [=:]* ]]; then glue=yes; else glue=; fi
  done
  mapfile -t answer < <("${1/#\~\//$HOME/}" --complete "${words[@]}" 2>/dev/null)

  # $2 is the piece before the cursor, which bash will replace. Of a list, it keeps the earlier items.
  local kept=${answer[1]-} candidate
  kept=${kept##*[=:]}
  COMPREPLY=()
  for candidate in "${answer[@]:2}"; do
    candidate=$kept${candidate%%$'\t'*}
    if [[ $candidate == "$2"* ]]; then COMPREPLY+=("$candidate"); fi
  done

  case ${answer[0]-} in
    files)
      # Alone, files are left to bash, which quotes them.
      compopt -o default
      if ((${#COMPREPLY[@]} > 0)); then mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2"); fi
      ;;
    folders) compopt -o dirnames ;;
    commands)
      compopt -o default
      if [[ $2 != */* ]]; then mapfile -t COMPREPLY < <(compgen -c -- "$2"); fi
      ;;
  esac
}

complete -F _lockstep lockstep
