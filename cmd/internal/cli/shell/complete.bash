_parallax_complete() {
	mapfile -t COMPREPLY < <(command parallax __complete "${COMP_WORDS[@]:1:COMP_CWORD}")
}
complete -o default -F _parallax_complete parallax
