# Completion for fish. The program itself says what may come next.
function __podsim_offers
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    set -l offers (command $words[1] --complete $words[2..] "$last" 2>/dev/null)
    if set -q offers[1]
        printf '%s\n' $offers
    else
        __fish_complete_path "$last"
    end
end
complete -c podsim -f -a '(__podsim_offers)'
