"""The actors' modules stand in one order. Imports that are only for types count too."""

import graphlib

import grimp


def test_there_is_no_import_circle_and_a_generation_knows_no_actor_above_it():
    graph = grimp.build_graph("whalepod_actors", exclude_type_checking_imports=False, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    graphlib.TopologicalSorter(imports).prepare()
    below = graph.find_upstream_modules("whalepod_actors.generation")
    assert "whalepod_actors.tool_call" in below
    assert not below & {
        f"whalepod_actors.{name}" for name in ("supervisor", "conversation", "ledger", "slots")
    }
