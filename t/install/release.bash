# Release 0.1.0, from this repository's history.

RELEASE=bf03c63

# Sets $OLD to its source.
release_unpack() {
    git -C "$TOP" cat-file -e "$RELEASE" 2>/dev/null || skip "needs the repository's history"
    export OLD=$BUILD/release-$RELEASE
    if [ ! -d "$OLD" ]; then mkdir "$OLD" && git -C "$TOP" archive "$RELEASE" | tar -x -C "$OLD"; fi
}
