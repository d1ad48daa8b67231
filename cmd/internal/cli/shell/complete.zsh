_parallax_complete() {
	local -a found
	found=(${(f)"$(command parallax __complete "${(@)words[2,CURRENT]}")"})
	if (( $#found )); then compadd -a found; else _files; fi
}
if (( $+functions[compdef] )); then compdef _parallax_complete parallax; fi
