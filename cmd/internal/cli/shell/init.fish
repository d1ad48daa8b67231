# Enter the current directory again if its path now leads somewhere else.
function _parallax_enter --on-event fish_prompt --on-event fish_preexec
    if not test . -ef $PWD; and test -d $PWD
        builtin cd $PWD
    end
end

function parallax
    set -l here $PWD
    set -l code 0
    if contains -- unmount $argv; and test -d $here
        # Step out, or this shell would keep the mount busy.
        builtin cd /
        sh -c 'cd -- "$0" && exec parallax "$@"' $here $argv
        set code $status
        builtin cd $here
    else
        PARALLAX_SHELL=$fish_pid command parallax $argv
        set code $status
        _parallax_enter
    end
    return $code
end
