# Enter $1, and leave $2 as the target of "cd -", which setting OLDPWD does not.
_parallax_cd() {
	emulate -L zsh -o no_auto_pushd
	builtin cd -q -- "$1" || return
	if [[ -n $2 ]] && builtin cd -q -- "$2" 2>/dev/null; then
		builtin cd -q -- "$1"
	fi
}

# Enter the current directory again if its path now leads somewhere else.
_parallax_enter() {
	emulate -L zsh
	if [[ ! . -ef $PWD && -d $PWD ]]; then
		_parallax_cd "$PWD" "$OLDPWD"
	fi
	return 0
}

parallax() {
	emulate -L zsh -o no_auto_pushd
	local here=$PWD old=$OLDPWD code=0
	if [[ " $* " == *" unmount "* && -d $here ]]; then
		# Step out, or this shell would keep the mount busy.
		builtin cd -q / || return
		(builtin cd -q -- "$here" && exec "$(whence -p parallax)" "$@") || code=$?
		_parallax_cd "$here" "$old"
	else
		PARALLAX_SHELL=$$ command parallax "$@" || code=$?
		_parallax_enter
	fi
	return $code
}

autoload -Uz add-zsh-hook
add-zsh-hook precmd _parallax_enter
add-zsh-hook preexec _parallax_enter
