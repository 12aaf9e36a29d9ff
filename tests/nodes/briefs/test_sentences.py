from nodes.briefs.sentences import why_listed, write_sentences
from state.findings import (
    DefinedAt,
    ExistingMigration,
    FoundWithWiderTerms,
    HasSibling,
    MissingPath,
    Searched,
    StoredReason,
)
from state.ranked import FileEntry, Observation
from state.scout import ScoutReport

REFUND = DefinedAt(symbol="refund", path="billing.py", line=3)


def test_a_finding_read_back_from_json_gives_its_sentence():
    finding = FoundWithWiderTerms(asked=Searched(names=[], words=["money", "back"]), found=REFUND)
    stored = ScoutReport(observations=[Observation(finding=finding)]).model_dump_json()
    report = ScoutReport.model_validate_json(stored)

    write_sentences(report)

    assert report.observations[0].text == (
        'Nothing was found for "money back" as it was asked. With wider terms: `refund` is defined at `billing.py:3`.'
    )


def test_what_is_unsettled_becomes_the_open_questions():
    report = ScoutReport(unsettled=[MissingPath(path="tax.py")])

    write_sentences(report)

    assert report.open_questions == ["The request names `tax.py`, which does not exist: is it a new file?"]


def test_a_file_with_two_reasons_gives_both():
    entry = FileEntry(path="1.sql", role="migration", reasons=[HasSibling(spelling="vat"), ExistingMigration()])

    assert why_listed(entry) == "has `vat`; an existing migration, not to be edited"


def test_a_file_with_no_reason_shows_its_code():
    assert why_listed(FileEntry(path="tax.py", role="core", code="VAT = 20")) == "`VAT = 20`"


def test_an_entry_stored_with_only_a_sentence_keeps_it_as_its_reason():
    entry = FileEntry.model_validate({"path": "tax.py", "role": "core", "why": "the request names it"})

    assert entry.reasons == [StoredReason(text="the request names it")]


def test_an_entry_stored_with_only_its_code_has_no_reason():
    entry = FileEntry.model_validate({"path": "tax.py", "role": "core", "code": "VAT = 20", "why": "`VAT = 20`"})

    assert entry.reasons == []
