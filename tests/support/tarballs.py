"""The archives in which the tests keep what earlier releases wrote."""

import tarfile


def extract(tarball, folder):
    with tarfile.open(tarball) as archive:
        # They are our own. Newer Pythons want a filter named, and Debian 12's takes none as an argument.
        archive.extraction_filter = lambda member, _folder: member
        archive.extractall(folder)
