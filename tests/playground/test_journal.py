import pytest
from langchain_core.messages import HumanMessage

from studio.playground.worker.code import RunProblem
from studio.playground.worker.journal import Journal, Returned, read_journal
from studio.playground.worker.packing import MAX_VALUE_BYTES, Packer, unpack

# A `Returned` that holds HumanMessage("안녕"), as version 1 stores it.
VERSION_1 = b"flow-eval-studio journal 1\n" + bytes.fromhex(
    "80059570010000000000008c0852657475726e6564947d94288c057669736974948c0161944b0186948c066f7574"
    "70757494423f01000078014d8fbd4ec330148501f56f00a4a24a4c486c744954a53fbc020b0c7d01ebd6be494c13"
    "3bb21d4a072496560c9640eaed53c243e014867ab1fc1d9f73cf7d6fef77a72787e37b8b5a164e2a4bbe9ba103e7"
    "0cede81877f4e219b96b689731852bc6684b73f23705a88ce72015e3da605ca2b590a18df3ba0445fefca1b91fff"
    "68b06f1ad3ad75b5903aae0a586746d74ac42b6d9668e20af852aa8cfc2533685d4864a5165804677ef14643df63"
    "4c48eec2f8e6d5e55a39548e7ce767fff1bdd993ef8310d249ada060cb1598cc869fbe1fd22aad6c880bfb0970d0"
    "d0965b5748befddfb5a5a0447af2675290bf2b38e3b304d2649a447c26309a081c4590de4fa3749c4e26d349928a"
    "714ab5bf62ac5a0b504e7286afcec0a19dbf3ec2a9c4425866b169fe49c37cf0e507477a65e40b380ce253bd9d8f"
    "e25f4d4da3f3947586942e"
)


def test_a_journal_of_version_1_opens(tmp_path):
    (tmp_path / "states").write_bytes(VERSION_1)
    (entry,) = read_journal(tmp_path / "states")
    message = unpack("output", entry.output)
    assert (entry.visit, type(message), message.content) == (("a", 1), HumanMessage, "안녕")


def test_half_an_entry_is_left_out_and_a_newer_journal_is_refused(tmp_path):
    path = tmp_path / "states"
    whole = VERSION_1 + VERSION_1.partition(b"\n")[2]
    for length in range(len(VERSION_1), len(whole)):
        path.write_bytes(whole[:length])
        assert [type(entry) for entry in read_journal(path)] == [Returned]
    path.write_bytes(VERSION_1.replace(b"journal 1", b"journal 2"))
    with pytest.raises(RunProblem, match="newer release"):
        list(read_journal(path))


def test_a_journal_that_cannot_be_written_says_so_once_and_harms_nothing(tmp_path, capsys):
    journal = Journal(str(tmp_path / "no folder" / "states"), [])
    journal.add(Returned(("a", 1), b""))
    assert capsys.readouterr().err.count("not being kept") == 1


def test_a_value_past_the_limit_is_named_and_not_kept():
    assert str(unpack("blob", Packer().pack(bytes(MAX_VALUE_BYTES)))) == (
        "`blob` couldn't be kept (it is over 32 MiB)"
    )
