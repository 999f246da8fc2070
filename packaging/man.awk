# Turns `shapemill --help` into the man page, so that the two cannot disagree.
function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    return "\\&" text
}

BEGIN {
    print ".TH SHAPEMILL 1 \"\" \"shapemill " version "\" \"User Commands\""
    print ".SH NAME"
    print "shapemill \\- convert bulky vector files in flat memory"
}

/^[A-Z].*:$/ {
    title = substr($0, 1, length($0) - 1)
    verbatim = title == "Usage" || title == "Examples"
    if (title == "Input")
        print ".SH OPTIONS"
    if (verbatim || title == "Description" || title == "Exit status")
        print ".SH " (title == "Usage" ? "SYNOPSIS" : toupper(title))
    else
        print ".SS " title
    next
}

/^$/ {
    if (title == "Description")
        print ""
    next
}

/^  --/ {
    split(substr($0, 3), parts, /  +/)
    print ".TP\n.B " roff(parts[1])
    if (parts[2] != "")
        print roff(parts[2])
    next
}

{
    sub(/^ +/, "")
    print roff($0)
    if (verbatim)
        print ".br"
}

END {
    print ".SH SEE ALSO"
    print "The manual in share/doc/shapemill/docs, under the prefix that this page is installed in."
}
