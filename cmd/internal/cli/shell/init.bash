# Enter the current directory again if its path now leads somewhere else.
_parallax_enter() {
	local status=$? old=${OLDPWD-}
	if [[ ! . -ef $PWD && -d $PWD ]]; then
		builtin cd -- "$PWD" && OLDPWD=$old
	fi
	return "$status"
}

parallax() {
	local here=$PWD old=${OLDPWD-} status=0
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
