# Enter the current directory again if its path now leads somewhere else.
_parallax_enter() {
	local old=$OLDPWD
	if [[ ! . -ef $PWD && -d $PWD ]]; then
		builtin cd -q -- "$PWD" && OLDPWD=$old
	fi
	return 0
}

parallax() {
	local here=$PWD old=$OLDPWD code=0
	if [[ " $* " == *" unmount "* && -d $here ]]; then
		# Step out, or this shell would keep the mount busy.
		builtin cd -q / || return
		(builtin cd -q -- "$here" && exec "$(whence -p parallax)" "$@") || code=$?
		builtin cd -q -- "$here" && OLDPWD=$old
	else
		PARALLAX_SHELL=$$ command parallax "$@" || code=$?
		_parallax_enter
	fi
	return $code
}

autoload -Uz add-zsh-hook
add-zsh-hook precmd _parallax_enter
add-zsh-hook preexec _parallax_enter
