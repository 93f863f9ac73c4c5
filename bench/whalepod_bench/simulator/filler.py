"""Made-up text of a chosen length. It never cycles, so nothing takes it for a model stuck in a loop."""

import random

_VOCABULARY = """
    act add age air all and any arm art ask bad bag bar bed big bit box boy bus but buy can cap car cat cup
    cut day did dog dry due ear eat egg end eye fan far fee few fit fix fly for fun gap gas get got had has
    hat her him his hit hot how ice its job joy key kit lab law lay led leg let log lot low man map may men
    met mix net new nor not now odd off oil old one our out own pan pay pen per pet pin pot put ran raw red
    row run sat saw say sea see set she sit six sky son sum sun tag tax tea ten the tip too top try two use
    van was way web who why win yes yet you
"""
_WORDS = [f" {word}" for word in _VOCABULARY.split()]


def words(count: int, seed: int | str = 0) -> list[str]:
    """Each is four bytes with its space: one token to the simulator, and to the usual tokenizers."""
    return random.Random(seed).choices(_WORDS, k=count)
