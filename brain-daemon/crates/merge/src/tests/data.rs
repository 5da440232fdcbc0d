//! JSON, TOML, YAML and files with one entry on each line.

use super::{assert_disagree, assert_merges};

#[test]
fn json_is_merged_by_key() {
    assert_merges(
        "package.json",
        &[
            "{\n  \"dependencies\": {\n    \"a\": \"1\"«¦,\n    \"c\": \"1\"¦,\n    \"b\": \"1\"¦,\n    \"b\": \"1\",\n    \"c\": \"1\"»\n  }\n}\n",
            "{\n  \"name\": \"x\"«¦,\n  \"scripts\": {\n    \"a\": \"1\"\n  }¦,\n  \"scripts\": {\n    \"b\": \"1\"\n  }¦,\n  \"scripts\": {\n    \"a\": \"1\",\n    \"b\": \"1\"\n  }»\n}\n",
            "{«¦\n  \"a\": 1\n¦\n  \"b\": 2\n¦\n  \"a\": 1,\n  \"b\": 2\n»}\n",
            "{\"a\":«1¦2¦1¦2»,\"b\":«1¦1¦3¦3»}",
            "{\"a\": 1«, \"b\": 2¦¦, \"b\": 2, \"c\": 3¦, \"c\": 3»}",
            "{«\"b\": 1, \"a\": 1¦\"a\": 1, \"b\": 1¦\"b\": 2, \"a\": 1¦\"a\": 1, \"b\": 2»}",
            "«¦{\"a\": 1}¦{\"b\": 2}¦{\"a\": 1, \"b\": 2}»",
            "// Settings\n{\n  \"a\": 1, // one\n«¦  // Why b.\n  \"b\": 2,\n¦  \"c\": [3,],\n¦  // Why b.\n  \"b\": 2,\n  \"c\": [3,],\n»}\n",
        ],
    );
    assert_disagree(
        "package.json",
        &[
            "{\"version\": \"«1.2.0¦1.3.0¦1.2.1»\"}",
            "{\"a\": 1«¦, \"b\": \"^1\"¦, \"b\": \"^2\"»}",
            "{«¦\"b\": 1, ¦»\"a\": 1«¦¦, \"b\": 2»}",
            "{«\"a\": \"1\"¦\"b\": \"1\"¦\"a\": \"2\"»}",
            "{«\"a\": \"1\"¦\"b\": \"1\"¦\"c\": \"1\"»}",
            "{\"a\": 1«¦, \"args\": [\"x\"]¦, \"args\": [\"y\"]»}",
            "[{\"id\": 1}«¦, {\"id\": 2, \"a\": 1}¦, {\"id\": 2, \"a\": 2}»]",
            "[\"a\"«¦, \"--level\", \"x\"¦, \"--level\", \"y\"»]",
        ],
    );
}

#[test]
fn toml_is_merged_by_key() {
    assert_merges(
        "Cargo.toml",
        &[
            "[dependencies]\na = \"1\"\n«¦c = \"1\" # why\n¦b.workspace = true\n¦b.workspace = true\nc = \"1\" # why\n»\n# Tests\n[dev-dependencies]\n",
            "[dependencies]\n«¦a = \"1\"\n¦b = \"1\"\n¦a = \"1\"\nb = \"1\"\n»",
            "[package]\nname = \"x\"\n«¦\n[dependencies]\na = \"1\"\n¦\n[dependencies]\nb = \"1\"\n¦\n[dependencies]\na = \"1\"\nb = \"1\"\n»",
            "x = 1\n«¦\n[table]\na = 1\n¦y = 2\n¦y = 2\n\n[table]\na = 1\n»",
            "a = { version = \"«1¦2¦1¦2»\", features = [\"x\"«¦¦, \"y\"¦, \"y\"»] }\n",
            "x = 1\n«¦a = { features = [\"b\"] }\n¦a = { features = [\"c\"] }\n¦a = { features = [\"b\", \"c\"] }\n»",
            "x = 1\n«¦\n[[bin]]\nname = \"a\"\n¦\n[[bin]]\nname = \"b\"\n¦\n[[bin]]\nname = \"a\"\n\n[[bin]]\nname = \"b\"\n»",
            "dependencies = [\n  \"a>=1\",\n«¦  \"c\",\n¦  \"b>=2\",\n¦  \"b>=2\",\n  \"c\",\n»]\n",
        ],
    );
    assert_disagree(
        "pyproject.toml",
        &[
            "[a]\n«¦b = 1\n¦\"b\" = 2\n»",
            "[a]\n«¦b = 1\n¦\n[a.b]\nc = 2\n»",
            "dependencies = [\"a\"«¦, \"My_Lib>=1\"¦, \"my-lib[x]==2\"»]\n",
            "x = 1\n«¦[[bin]]\nname = \"a\"\npath = \"b\"\n¦[[bin]]\nname = \"a\"\npath = \"c\"\n»",
        ],
    );
}

#[test]
fn yaml_is_merged_by_key() {
    assert_merges(
        "ci.yml",
        &[
            "# Top\nenv:\n  A: 1\n«¦  # Why b.\n  B: 2\n¦  C: |\n    text\n¦  # Why b.\n  B: 2\n  C: |\n    text\n»\n# Jobs\njobs: {}\n",
            "a:\n  b: 1\n«¦d: 3\n¦  c: 2\n¦  c: 2\nd: 3\n»",
            "steps:\n- run: a\n«¦- name: b\n  run: b\n¦- name: c\n  run: c\n¦- name: b\n  run: b\n- name: c\n  run: c\n»",
            "- name: a\n«¦  b: 1\n¦  c: 2\n¦  b: 1\n  c: 2\n»",
            "env:\n«¦  A: 1\n¦  B: 2\n¦  A: 1\n  B: 2\n»steps:\n«¦  - a\n¦  - b\n¦  - a\n  - b\n»",
            "os: [linux«¦, mac¦, windows¦, mac, windows»]\n",
            "---\na: 1\n«¦b:\n  c: 1\n¦b:\n  d: 2\n¦b:\n  c: 1\n  d: 2\n»---\na: 2\n",
            "a:\n«  b: 1\n¦    b: 1\n¦  b: 1\n  c: 2\n¦    b: 1\n    c: 2\n»",
        ],
    );
    assert_disagree(
        "ci.yml",
        &[
            "a: «1¦2¦3»\n",
            "a: 1\n«¦b: x\n¦'b': y\n»",
            "env:\n- A=1\n«¦- B=1\n¦- B=2\n»",
            "- name: a\n«¦- name: b\n  run: x\n¦- name: b\n  run: y\n»",
            "run: |\n  a\n«¦  b\n¦  c\n»",
        ],
    );
}

#[test]
fn files_of_entries_are_merged_by_name() {
    assert_merges(
        "requirements.txt",
        &[
            "a==1\n«¦c==1\n    # via a\n¦b>=2  # why\n¦b>=2  # why\nc==1\n    # via a\n»",
            "a==«1¦2¦1¦2»\nb==«1¦1¦3¦3»\n",
        ],
    );
    assert_disagree("requirements/dev.txt", &["a==«1.0¦1.1¦2.0»\n", "a\n«¦My.Lib==1\n¦my-lib>=2\n»"]);
    assert_merges(
        ".gitignore",
        &["z\n«¦# Logs\n*.log\nboth\n¦both\ndist/\n¦# Logs\n*.log\nboth\ndist/\n»", "«¦a\n¦b\n¦a\nb\n»"],
    );
    assert_disagree(".gitignore", &["a\n«¦b\n¦!b\n»"]);
    assert_merges(
        "go.mod",
        &[
            "module m\n\nrequire (\n\ta v1.0.0\n«¦\tc v1.0.0\n¦\tb v1.0.0 // indirect\n¦\tb v1.0.0 // indirect\n\tc v1.0.0\n»)\n",
            "module m\n\nrequire «a v1.0.0¦(\n\ta v1.0.0\n\tc v1.0.0\n)¦(\n\ta v1.0.0\n\tb v1.0.0\n)¦(\n\ta v1.0.0\n\tb v1.0.0\n\tc v1.0.0\n)»\n",
            "module m\n«¦\nrequire a v1.0.0\n¦\nrequire b v1.0.0\n¦\nrequire a v1.0.0\n\nrequire b v1.0.0\n»",
        ],
    );
    assert_disagree(
        "go.mod",
        &[
            "module m\n\ngo «1.21¦1.22¦1.23»\n",
            "module m\n«¦require a v1.0.0\n¦require (\n\ta v1.1.0\n\tb v1.0.0\n)\n»",
        ],
    );
    assert_merges(
        "tox.ini",
        &[
            "[env]\ndeps =\n    a\n«¦    b\n¦    c\n¦    b\n    c\n»«¦x = 1\n¦y = 2\n¦x = 1\ny = 2\n»\n[other]\nx = 3\n",
        ],
    );
    assert_disagree(".env.example", &["A=1\n«¦B=1\n¦B=2\n»"]);
}

#[test]
fn two_objects_with_one_identifying_value_disagree() {
    assert_disagree(
        "a.json",
        &[
            r#"[{"code": 1, "msg": "a"}«¦, {"code": 2, "msg": "b"}¦, {"code": 2, "msg": "c"}»]"#,
            r#"[«¦{"sku": 2, "n": "b"}, ¦»{"sku": 1, "n": "a"}«¦¦, {"sku": 2, "n": "c"}»]"#,
            r#"[{"a": 0, "port": 1}, {"a": 0, "port": 2}«¦, {"a": 1, "port": 3}¦, {"a": 2, "port": 3}»]"#,
        ],
    );
    assert_disagree("a.yaml", &["- name: x\n  id: 1\n«¦- name: y\n  id: 2\n¦- name: z\n  id: 2\n»"]);
    assert_disagree("a.toml", &["[[e]]\ncode = 1\n«¦[[e]]\ncode = 2\nm = 'b'\n¦[[e]]\ncode = 2\nm = 'c'\n»"]);
    assert_disagree(
        "a.py",
        &["E = [{'code': 0}, {'code': 1}«¦, {'code': 2, 'm': 1}¦, {'code': 2, 'm': 2}»]\n"],
    );
    assert_merges(
        "a.json",
        &[
            r#"[{"id": 1, "n": 0}«¦, {"id": 2, "n": 5}¦, {"id": 3, "n": 5}¦, {"id": 2, "n": 5}, {"id": 3, "n": 5}»]"#,
            r#"[{"code": 1}, {"code": 1}«¦, {"code": 2, "a": 1}¦, {"code": 2}¦, {"code": 2, "a": 1}, {"code": 2}»]"#,
            r#"[{"code": 1}«¦, {"code": 2}¦, {"code": 3}¦, {"code": 2}, {"code": 3}»«¦, {"code": 4}¦, {"code": 4}¦, {"code": 4}»]"#,
        ],
    );
}
