"""The record of the tools' files that hold no credentials."""

from assay.sandbox.visibility import clean_files
from assay.sandbox.visibility.clean_files import CleanFiles

CLEAN, SECRET = "flavour_x = 'made-up-4f9Qz81LmW'\n", "api_token = 'made-up-4f9Qz81LmW'\n"


def look(record, file):
    """As a new process would."""
    known = CleanFiles(record)
    found = known.holds_credentials(str(file), file.stat())
    known.save()
    return found


def test_a_clean_file_is_read_again_only_once_it_changes(tmp_path, monkeypatch):
    record, file, reads = tmp_path / "cache/record", tmp_path / "settings", []
    monkeypatch.setattr(clean_files, "file_text", lambda f: reads.append(f) or f.read_text())
    file.write_text(CLEAN)
    assert not look(record, file) and not record.exists(), "It may still be being written."

    monkeypatch.setattr(clean_files, "_SETTLED_NS", -(10**9))
    assert not look(record, file) and not look(record, file)
    assert len(reads) == 2

    (tmp_path / "new").write_text(SECRET)
    (tmp_path / "new").replace(file)
    assert look(record, file) and look(record, file)


def test_a_damaged_record_hides_no_less(tmp_path):
    (record := tmp_path / "record").write_bytes(b"\xff\0 {")
    (file := tmp_path / "settings").write_text(SECRET)
    assert look(record, file)
