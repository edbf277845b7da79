"""The archives in which the tests keep what earlier releases wrote."""

import tarfile


def extract(tarball, folder):
    with tarfile.open(tarball) as archive:
        # Debian 12's Python has no filters, and refuses `extractall(filter="data")`.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
