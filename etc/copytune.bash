# Bash completion for copytune(1). Commands and options come from --help, so they cannot fall behind.

# The words that the value of an option may be, by the value's name in --help.
_copytune_words() {
	case $1 in
	ROUTE) echo d2d h2d d2h pageable-h2d pageable-d2h ;;
	GOAL) echo latency throughput busy ;;
	FORM) echo strided host-strided ;;
	FORMAT) grep -owE 'text|json|prometheus' <<<"$2" ;;
	*\|*) echo "${1//|/ }" ;;
	esac
}

_copytune_commands() {
	"$1" --help 2>/dev/null | sed -n 's/^  \([a-z]*\) .*/\1/p'
}

# Where the program is among the words of `copytune run`, once the cursor has reached it.
_copytune_program_place() {
	local place
	for ((place = 2; place <= COMP_CWORD; place++)); do
		[[ ${COMP_WORDS[place]} == [-=]* || ${COMP_WORDS[place - 1]} =~ ^(--trace|=)$ ]] || break
	done
	[[ ${COMP_WORDS[1]} == run ]] && ((place <= COMP_CWORD)) && echo "$place"
}

_copytune() {
	local program=${1/#\~\//$HOME/} current=$2 previous=$3
	local help place value_name text words='' takes_files=''

	# Bash splits --option=value into three words.
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
	[[ $current == = ]] && current=''

	if ((COMP_CWORD == 1)); then
		words="$(_copytune_commands "$program") help --help --version"
	elif [[ ${COMP_WORDS[1]} == help ]]; then
		((COMP_CWORD > 2)) || words=$(_copytune_commands "$program")
	elif place=$(_copytune_program_place); then
		if ((place == COMP_CWORD)); then
			mapfile -t COMPREPLY < <(compgen -c -- "$current")
			return
		fi
		takes_files=yes
	else
		help=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null)
		if [[ $previous =~ ^--[a-z-]+$ ]]; then
			read -r _ value_name text < <(grep -E -- "^  $previous [^ ]" <<<"$help")
		fi
		if [[ ${value_name-} == FILE ]]; then
			takes_files=yes
		elif [[ ${value_name-} ]]; then
			words=$(_copytune_words "$value_name" "$text")
		elif [[ $current != -* && ${help%%$'\n'*} =~ SAMPLES|FILE|OLD ]]; then
			takes_files=yes
		else
			words=$(sed -n 's/^  \(--[a-z-]*\) .*/\1/p' <<<"$help")
		fi
	fi

	if [[ $takes_files ]]; then
		compopt -o filenames 2>/dev/null
		mapfile -t COMPREPLY < <(compgen -f -- "$current")
	else
		mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
	fi
}

complete -F _copytune copytune
