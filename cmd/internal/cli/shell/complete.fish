function _parallax_complete
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    command parallax __complete $words[2..] "$last"
end
complete -c parallax -f -n 'count (_parallax_complete) >/dev/null' -a '(_parallax_complete)'
