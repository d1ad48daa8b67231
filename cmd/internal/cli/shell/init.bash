# Set "here" to the path of the current directory. After a rename, $PWD may lead to another project.
_parallax_locate() {
	if [[ . -ef $PWD ]] || ! here=$(command realpath . 2>/dev/null) || [[ $here -ef $PWD ]]; then
		here=$PWD
	fi
}

# Enter the current directory again if it has been covered, uncovered or moved.
_parallax_enter() {
	local status=$? old=${OLDPWD-} here
	_parallax_locate
	if [[ ! . -ef $PWD && -d $here ]]; then
		builtin cd -- "$here" && OLDPWD=$old
	fi
	return "$status"
}

parallax() {
	local here old=${OLDPWD-} status=0
	_parallax_locate
	if [[ " $* " == *" unmount "* && -d $here ]]; then
		# Step out, or this shell would keep the mount busy.
		builtin cd / || return
		(builtin cd -- "$here" && exec parallax "$@") || status=$?
		builtin cd -- "$here" && OLDPWD=$old
	else
		PARALLAX_SHELL=$$ command parallax "$@" || status=$?
		_parallax_enter || :
	fi
	return "$status"
}

if [[ ${PROMPT_COMMAND[*]-} != *_parallax_enter* ]]; then
	PROMPT_COMMAND="_parallax_enter${PROMPT_COMMAND:+;$PROMPT_COMMAND}"
fi
