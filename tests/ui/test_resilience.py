"""Reloads, lost connections, long histories, input methods, hostile answers and attachments."""

import re
from threading import Event

import pytest
from playwright.sync_api import expect

from tests.support.deepseek import PNG
from tests.support.simulation import Reply, call
from whalepod_bench.long_history import store_long_conversation

pytestmark = pytest.mark.slow(seconds=25)

TWO_FRAMES = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
# A scroll with no gesture is taken back if a row is measured before the page hears of it.
WHEEL_TO_TOP = "(list) => (list.dispatchEvent(new WheelEvent('wheel', { deltaY: -1 })), list.scrollTo(0, 0))"
DISTANCE_FROM_END = "(list) => list.scrollHeight - list.scrollTop - list.clientHeight"


def endless(until):
    """Numbered paragraphs, for as long as the test wants them."""
    n = 0
    while not until.is_set():
        n += 1
        yield f"Line {n}.\n\n"
    yield "The end."


def assert_whole(answer):
    numbers = [int(n) for n in re.findall(r"Line (\d+)\.", answer.inner_text())]
    assert numbers
    assert numbers == list(range(1, len(numbers) + 1))


def wait_for_more(chat, lines=5):
    now = chat.answers.last.inner_text().count("Line ")
    chat.answer(f"Line {now + lines}.", "running")


def test_a_stream_stays_whole_across_a_reload_a_lost_connection_and_a_resync(open_chat):
    done = Event()
    chat = open_chat(Reply(endless(done), pace=50))
    chat.send("Count")
    chat.answer("Line 3.", "running")
    chat.message.fill("A draft")
    chat.page.reload()
    wait_for_more(chat)
    expect(chat.message).to_have_value("A draft")
    assert "token" not in chat.page.url

    chat.page.evaluate("wire.socket.close()")
    wait_for_more(chat, 25)
    assert_whole(chat.answers.last)

    chat.page.evaluate("wire.lose = 'Delta'; wire.received = []")
    chat.page.wait_for_function("() => wire.received.length > 3")
    chat.page.evaluate("""() => {
        wire.lose = null;
        const data = '{"type": "generationSnapshot", "recoveredDrafts": [], "resync": true}';
        wire.socket.dispatchEvent(new MessageEvent("message", { data }));
    }""")
    wait_for_more(chat)
    done.set()
    assert_whole(chat.answer("The end."))
    assert len(chat.sim.chats) == 1


def test_unacknowledged_prompts_are_sent_again_and_start_once(open_chat):
    chat = open_chat(lambda request: Reply(f"Heard {request.prompt}."))
    chat.page.evaluate("wire.lose = '.'")
    chat.send("one")
    chat.send("two")
    expect(chat.queue).to_contain_text("Sending")
    chat.page.wait_for_function("() => wire.received.some(({ type }) => type === 'streamDone')")
    [lost] = chat.sent("sendMessage")

    chat.page.reload()
    chat.answer("Heard two.")
    assert chat.sent("sendMessage")[0]["clientRequestId"] == lost["clientRequestId"]
    assert [request.prompt for request in chat.sim.chats] == ["one", "two"]
    expect(chat.prompts).to_have_text(["one", "two"])
    expect(chat.tabs).to_have_count(1)


def test_a_refused_prompt_returns_to_the_composer(open_chat, monkeypatch):
    monkeypatch.setattr("whalepod_actors.rules.turns.MAX_PROMPT_LENGTH", 10)
    chat = open_chat()
    chat.send("More than ten characters")
    expect(chat.page.get_by_role("alert")).to_contain_text("A prompt may have 10 characters")
    expect(chat.message).to_have_value("More than ten characters")


def test_a_restarted_runtime_shows_the_interrupted_turn_and_its_queue_as_drafts(open_chat):
    chat = open_chat(Reply("Half way there", gate=Event(), after=2))
    chat.send("Start")
    chat.answer("Half way", "running")
    chat.send("Afterwards")
    expect(chat.queue).to_contain_text("1 queued")
    expect(chat.queue).not_to_contain_text("Sending")
    chat.message.fill("A draft")
    chat.bridge.stop()
    expect(chat.page.get_by_role("alert")).to_contain_text("cannot be reached")
    chat.bridge.start()
    chat.page.goto(chat.bridge.address.page)
    chat.answer("Half way", "interrupted")
    expect(chat.message).to_have_value("A draft")
    expect(chat.queue).to_contain_text(re.compile("1 draft held back.*Afterwards"))
    chat.sim.script = Reply("All the way.")
    chat.button("Continue").click()
    chat.answer("All the way.")


def test_enter_sends_nothing_from_any_text_box_while_an_input_method_composes(open_chat):
    chat = open_chat([Reply("Hello."), Reply(calls=[call("create_file", path="a", content="")])])
    devtools = chat.page.context.new_cdp_session(chat.page)

    def compose_and_press_enter(box):
        box.fill("ni")
        before = len(chat.page.evaluate("wire.sent"))
        devtools.send("Input.imeSetComposition", {"text": "好", "selectionStart": 1, "selectionEnd": 1})
        devtools.send(
            "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13}
        )
        devtools.send("Input.insertText", {"text": "好"})
        # Safari's order: the composition has ended, and the key bears the input method's code.
        devtools.send(
            "Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229}
        )
        expect(box).to_have_value("ni好")
        sent = {frame["type"] for frame in chat.page.evaluate("wire.sent")[before:]}
        assert sent <= {"getHistory", "loadConversation"}

    compose_and_press_enter(chat.message)
    chat.message.press("Enter")
    chat.answer("Hello.")
    assert chat.sim.chats[0].prompt == "ni好"
    chat.button("Edit prompt").click()
    compose_and_press_enter(chat.page.get_by_role("textbox", name="Edit prompt"))
    chat.button("Cancel").click()

    chat.send("Create")
    chat.button("Options").click()
    compose_and_press_enter(chat.approval.get_by_role("textbox"))
    chat.send("Queued")
    chat.button("Edit queued prompt").click()
    compose_and_press_enter(chat.queue.get_by_role("textbox"))

    chat.button("History").click()
    chat.page.get_by_role("listitem").hover()
    chat.button("Rename").click()
    compose_and_press_enter(chat.page.get_by_label("Title", exact=True))
    chat.button("Settings").click()
    compose_and_press_enter(chat.page.get_by_label("Endpoint"))


def test_scrolling_up_a_little_holds_the_position_through_a_stream_and_an_approval(open_chat):
    done = Event()
    chat = open_chat(Reply(endless(done), calls=[call("create_file", path="a", content="")], pace=60))
    chat.send("Count")
    chat.answer("Line 40.", "running")
    jump = chat.button("Jump to latest")
    expect(jump).to_be_hidden()
    assert chat.scroller.evaluate("(list) => list.scrollTop") > 100

    chat.scroller.hover()
    chat.page.mouse.wheel(0, -10)
    expect(jump).to_be_visible()
    wait_for_more(chat, 20)
    line = chat.page.get_by_text("Line 35.", exact=True)
    place = line.bounding_box()["y"]
    wait_for_more(chat)
    done.set()
    expect(chat.approval).to_be_in_viewport()
    chat.page.evaluate(TWO_FRAMES)
    assert line.bounding_box()["y"] == place

    jump.click()
    expect(jump).to_be_hidden()
    assert chat.scroller.evaluate(DISTANCE_FROM_END) <= 2
    # As by a scroll bar, with no wheel to announce it.
    chat.scroller.evaluate("(list) => list.scrollBy(0, -10)")
    expect(jump).to_be_visible()


def test_a_long_history_costs_a_reloaded_stream_no_more_elements_or_traffic(open_chat):
    chat = open_chat()

    def cost_of_streaming_after(messages):
        done = Event()
        chat.sim.script = Reply(endless(done), pace=30)
        chat.bridge.run(store_long_conversation, f"{messages} messages", messages)
        chat.button("History").click()
        chat.page.get_by_role("listitem").get_by_text(f"{messages} messages").click()
        chat.answer(f"Answer {messages // 2}.")
        elements = chat.page.locator("main *").count()
        chat.send("Count")
        chat.answer("Line 2.", "running")
        chat.page.reload()
        wait_for_more(chat)
        chat.page.evaluate("wire.received = []; wire.sent = []")
        wait_for_more(chat)
        sent, received = chat.page.evaluate("[wire.sent, wire.received]")
        assert not sent
        assert max(frame["size"] for frame in received) < 1000
        expect(chat.button("Jump to latest")).to_be_hidden()
        assert chat.page.get_by_role("article").count() < 20
        done.set()
        assert_whole(chat.answer("The end."))
        return elements

    assert cost_of_streaming_after(2000) < 2 * cost_of_streaming_after(20)

    # Reaching the top brings the page before, and what was at the top stays in sight.
    chat.tab("2000 messages").click()
    chat.answer("The end.")
    chat.page.evaluate("wire.received = []")
    chat.scroller.evaluate(WHEEL_TO_TOP)
    chat.page.wait_for_function("() => wire.received.some(({ type }) => type === 'conversationLoaded')")
    expect(chat.button("Show earlier messages")).to_be_hidden()
    expect(chat.prompts.filter(has_text=re.compile("^Question 902$"))).to_be_in_viewport()
    chat.scroller.evaluate("(list) => list.scrollBy(0, -300)")
    expect(chat.prompts.filter(has_text=re.compile("^Question 901$"))).to_be_attached()


def test_a_hostile_answer_fetches_runs_and_commands_nothing(open_chat):
    # With the policy off, so that the page is shown to be safe without it.
    chat = open_chat(page={"bypass_csp": True})
    trap = f"{chat.sim.url}/trap"
    hostile = (
        f"![a chart]({trap}.png) <img src={trap} onerror='window.ran = 1'> "
        "<script>window.ran = 1</script>\n\n"
        "[run](command:workbench.action.terminal.new) [js](javascript:window.ran=1) <vscode://file/x>\n\n"
        f"```html\n<img src={trap} onerror='window.ran = 1'>\n```\n\n```constructor\nx\n```\n\n"
        f"{'>' * 500} deep\n\n{'*a ' * 5000}{'a* ' * 5000}\n\nThe end."
    )
    chat.sim.script = Reply([hostile])
    requests = []
    chat.page.on("request", lambda request: requests.append(request.url))
    answer = chat.ask("<img src=x onerror='window.ran = 1'>", "<script>window.ran = 1</script>")
    expect(chat.page.locator("#root").locator("img, script")).to_have_count(0)
    targets = answer.locator("a").evaluate_all("(links) => links.map((link) => link.href)")
    assert f"{trap}.png" in targets
    assert all(target.startswith("http://") for target in targets)
    assert chat.page.evaluate("window.ran") is None
    assert requests == []


def test_paths_complete_and_files_attach_by_picker_paste_and_drop(open_chat):
    chat = open_chat(Reply("Seen."), {"src/parser.py": "MARKER = 1\n", "src/printer.py": ""})
    chat.message.press_sequentially("Look at ./src/p")
    expect(chat.page.get_by_role("listbox").get_by_role("option")).to_have_count(2)
    for key in "ArrowDown", "ArrowUp", "Enter":
        chat.message.press(key)
    expect(chat.message).to_have_value("Look at ./src/parser.py ")

    with chat.page.expect_file_chooser() as chooser:
        chat.button("Attach files").click()
    chooser.value.set_files(
        [
            {"name": "dot.png", "mimeType": "image/png", "buffer": PNG},
            {"name": "program.bin", "mimeType": "application/octet-stream", "buffer": bytes(range(256))},
        ]
    )
    expect(chat.page.get_by_role("alert")).to_contain_text("program.bin")
    chat.message.evaluate("""(box) => {
        const holding = (name) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([`Inside ${name}`], name));
            return transfer;
        };
        const clipboardData = holding("pasted.txt");
        box.dispatchEvent(new ClipboardEvent("paste", { bubbles: true, clipboardData }));
        for (const name of ["dropped.txt", "unwanted.txt"])
            box.dispatchEvent(new DragEvent("drop", { bubbles: true, dataTransfer: holding(name) }));
    }""")
    chat.button("Remove unwanted.txt").click()
    chat.button("Send").click()
    chat.answer("Seen.")
    expect(chat.prompts.get_by_role("img", name="dot.png")).to_have_js_property("naturalWidth", 1)
    request = chat.sim.chats[0].raw.decode()
    assert all(text in request for text in ("MARKER = 1", "Inside pasted.txt", "Inside dropped.txt"))
    assert "unwanted" not in request
    assert len(chat.sim.files.uploads) == 1
