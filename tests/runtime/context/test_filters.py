from tests.support.context import Briefing
from tests.support.repository import repository, shell


async def test_a_touched_file_behind_a_filter_is_not_passed_off_as_changed(tmp_path, work):
    repository(work, {".gitattributes": "*.big filter=upper\n", "plain": "0\n"})
    shell(
        work, "git config filter.upper.clean 'tr a-z A-Z'; echo same > a.big; git add .; git commit -qm big"
    )
    shell(work, "touch -t 200101010000 a.big; echo 1 > plain")
    text = (await Briefing(tmp_path).turn()).text
    assert " M ./a.big (or only touched" in text
    assert "+same" not in text
    assert " M ./plain\n" in text
    assert "+1\n" in text
