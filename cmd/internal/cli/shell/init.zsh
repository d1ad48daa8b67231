# Enter $1, and leave $2 as the target of "cd -", which setting OLDPWD does not.
_parallax_cd() {
	emulate -L zsh -o no_auto_pushd
	builtin cd -q -- "$1" || return
	if [[ -n $2 ]] && builtin cd -q -- "$2" 2>/dev/null; then
		builtin cd -q -- "$1"
	fi
}

# Set "here" to the path of the current directory. After a rename, $PWD may lead to another project.
_parallax_locate() {
	if [[ . -ef $PWD ]] || ! here=$(command realpath . 2>/dev/null) || [[ $here -ef $PWD ]]; then
		here=$PWD
	fi
}

# Enter the current directory again if it has been covered, uncovered or moved.
_parallax_enter() {
	emulate -L zsh
	local here
	_parallax_locate
	if [[ ! . -ef $PWD && -d $here ]]; then
		_parallax_cd "$here" "$OLDPWD"
	fi
	return 0
}

parallax() {
	emulate -L zsh -o no_auto_pushd
	local here old=$OLDPWD code=0
	_parallax_locate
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
