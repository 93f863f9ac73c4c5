from codegen import typescript


def test_the_committed_types_are_current():
    assert typescript.main(["--check"]) == 0


def test_stale_types_fail_the_check_until_they_are_generated_again(tmp_path, capsys):
    file = tmp_path / "types.ts"
    file.write_text("// old\n")
    assert typescript.main([str(file), "--check"]) == 1
    assert "stale" in capsys.readouterr().err
    assert file.read_text() == "// old\n"
    assert typescript.main([str(file)]) == typescript.main([str(file), "--check"]) == 0


def test_a_field_is_optional_only_if_it_can_be_absent():
    done = typescript.generate().partition("export interface StreamDone {")[2].partition("}")[0]
    assert "reason?: " in done
    assert "saved: boolean;" in done
