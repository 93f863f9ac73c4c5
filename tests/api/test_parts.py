"""Images, search, jobs and instructions, as the Python API puts them together."""

from tests.support.api import calling
from tests.support.deepseek import PNG
from tests.support.harness import rig, yes
from tests.support.processes import alive, pid_in
from tests.support.simulation import Reply, call


async def test_a_model_without_vision_can_ask_about_an_image_whose_upload_goes_with_the_chat(tmp_path):
    def script(request):
        if "analyze_images" not in request.tools:
            return Reply("A pixel.")
        return Reply("Seen.") if request.results else Reply(calls=[call("analyze_images", question="What?")])

    async with rig(tmp_path, script, model="deepseek-v4-pro") as r:
        chat = await r.runtime.new_conversation()
        assert (await chat.run("Hello")).text == "A pixel."
        outcome = await chat.run("Look", attachments=[await chat.attach("shot.txt", PNG)])
        assert (outcome.text, outcome.usage.requests, len(r.sim.files.live)) == ("Seen.", 3, 1)
        assert "A pixel." in r.results[0].result
        await chat.delete()
        assert not r.sim.files.live


async def test_only_an_address_from_a_search_is_put_to_the_user_for_reading(tmp_path):
    found, asked = "https://docs.example/page", []
    script = calling(
        call("search_web", query="whales"), call("read_web", url=found), call("read_web", url=f"{found}?k=1")
    )

    def approve(request):
        asked.append(request.tool)
        return request.tool == "search_web"

    hits = {"search_results": [{"title": "Whales", "url": found, "content": "Large."}]}
    async with rig(tmp_path, script, simulator=hits, approve=approve, search_engine="deepseek") as r:
        await r.run()
    assert [each.status for each in r.results] == ["completed", "rejected", "error"]
    assert asked == ["search_web", "read_web"]


async def test_a_job_outlives_its_turn_and_ends_with_its_conversation(tmp_path):
    script = calling(call("start_job", command="echo $$ > pid; exec sleep 600"))
    async with rig(tmp_path, script, approve=yes) as r:
        await (turn := await r.start()).wait()
        job = await pid_in(r.work / "pid")
        assert alive(job)
        await turn.chat.delete()
        assert (alive(job), r.runtime.jobs()) == (False, [])


async def test_a_folders_instructions_arrive_once_when_work_reaches_it(tmp_path):
    files = {"sub/AGENTS.md": "Use tabs.", "sub/a": "1", "sub/b": "2"}
    script = [Reply(calls=[call("read_file", path=f"sub/{name}")]) for name in "ab"]
    async with rig(tmp_path, script, files) as r:
        await r.run()
        assert [request.raw.count(b"Use tabs.") for request in r.sim.chats] == [0, 1, 1]
