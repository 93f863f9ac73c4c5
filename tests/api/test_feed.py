from whalepod.api.feed import Feed


def test_a_function_that_listens_twice_still_hears_when_one_block_has_ended():
    feed, heard = Feed(), []
    hear = heard.append
    with feed.listening(hear):
        with feed.listening(hear):
            feed.publish("twice")
        feed.publish("once")
    feed.publish("never")
    assert heard == ["twice", "twice", "once"]
