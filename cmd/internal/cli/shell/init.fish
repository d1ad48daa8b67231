# Print the path of the current directory. After a rename, $PWD may lead to another project.
function _parallax_locate
    set -l real (command realpath . 2>/dev/null)
    if test (count $real) = 1; and not command test $real -ef $PWD
        printf '%s\0' $real
    else
        printf '%s\0' $PWD
    end
end

# Enter the current directory again if it has been covered, uncovered or moved.
function _parallax_enter --on-event fish_prompt --on-event fish_preexec
    test . -ef $PWD; and return
    set -l here (_parallax_locate | string split0)
    if test -d $here
        builtin cd $here
    end
end

function parallax
    set -l here (_parallax_locate | string split0)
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
