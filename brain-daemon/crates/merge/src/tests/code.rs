//! What is settled in each language.

use super::{assert_merges, settle_case, texts};

#[test]
fn python_lists_take_both_additions() {
    assert_merges(
        "app.py",
        &[
            "def greet(name«¦, loud=False¦, bang=False¦, loud=False, bang=False»):\n    pass\n",
            "def run(«¦a=1¦b=2¦a=1, b=2»):\n    pass\n",
            "def run(x«¦, a=1¦, b¦, b, a=1»):\n    pass\n",
            "def run(x«¦, **rest¦, b=1¦, b=1, **rest»):\n    pass\n",
            "def run(x«¦, *, a=1¦, *, b=2¦, *, a=1, b=2»):\n    pass\n",
            "def run(«x¦\n    x,\n    a=1,\n¦x, b=2¦\n    x,\n    a=1,\n    b=2,\n»):\n    pass\n",
            "run(x«¦, a=1¦, y¦, y, a=1»)\n",
            "X = [\n    1«¦,\n    2  # two¦,\n    3¦,\n    2,  # two\n    3»\n]\n",
            "X = {«¦'a': 1¦'b': 2¦'a': 1, 'b': 2»}\n",
            "X = («1,¦1, 2¦1, 3¦1, 2, 3»)\n",
            "__all__ = ['a', 'b', «¦'d', ¦'c', ¦'c', 'd', »'e']\n",
            "import os\n«¦import sys\n¦import re\n¦import re\nimport sys\n»\nx = 1\n",
            "from a import «b¦b, d¦(\n    b,\n    c,\n)¦(\n    b,\n    c,\n    d,\n)»\n",
            "import os\n«¦from a import c\n¦from a import b\n¦from a import b, c\n»",
            "from a import b\n«¦from a import d\n¦from a import c\n¦from a import c\nfrom a import d\n»",
            "from «a¦z¦a¦z» import b«¦¦, c¦, c»\n",
            "class A:\n«    pass\n¦    a = 1\n¦    b = 2\n¦    a = 1\n    b = 2\n»",
            "register([«¦a¦b¦a, b»])\n",
            "total = price«¦ + tax¦ - discount¦ + tax - discount»\n",
            "if a:\n    x()\nelif b«¦ and c¦ and d¦ and c and d»:\n    y()\n",
            "if a«¦ or b¦ or c¦ or b or c»:\n    pass\n",
            "x: A«¦ | B¦ | None¦ | B | None» = 1\n",
            "if a:\n    f()\n«¦else:\n    g()\n¦elif c:\n    h()\n¦elif c:\n    h()\nelse:\n    g()\n»",
            "match x:\n    case 1:\n        a()\n«¦    case _:\n        b()\n¦    case 2:\n        c()\n¦    case 2:\n        c()\n    case _:\n        b()\n»",
        ],
    );
}

#[test]
fn python_edits_in_one_line_or_in_neighbouring_lines_are_both_made() {
    assert_merges(
        "app.py",
        &[
            "connect(timeout=«10¦20¦10¦20», retries=«3¦3¦5¦5»)\n",
            "A = «1¦2¦1¦2»\nB = «1¦1¦3¦3»\n",
            "def f(a«¦: int¦¦: int»)«¦¦ -> str¦ -> str»:\n    pass\n",
            "total = «price¦cost¦price¦cost» * count + «tax¦tax¦duty¦duty»\n",
            "x = «f(a)¦g(f(a))¦f(a, b)¦g(f(a, b))»\n",
            "x = «'a'¦\"a\"¦'b'¦'b'»\n",
            "x = «1¦2¦1¦2»«¦¦  # why¦  # why»\n",
            "«import a\nimport b\n¦import b\n¦import a\n¦»import c\n",
        ],
    );
}

#[test]
fn two_new_functions_stay_whole_whatever_lines_they_share() {
    let test = |name: &str| {
        format!("\n\n@mark.slow\ndef test_{name}():\n    app = make()\n    app.{name}()\n    assert app.ok\n")
    };
    let (a, b) = (test("a"), test("b"));
    assert_merges("test_app.py", &[&format!("import x\n{}«¦{a}¦{b}¦{a}{b}»", test("old"))]);
    let test =
        |name: &str| format!("\n    #[test]\n    fn {name}() {{\n        assert!({name}_works());\n    }}\n");
    let (a, b) = (test("a"), test("b"));
    assert_merges(
        "lib.rs",
        &[&format!("mod tests {{\n    use super::*;\n«¦{a}¦{b}¦{a}{b}»{}}}\n", test("z"))],
    );
    let test = |name: &str| {
        format!(
            "\nfunc Test{name}(t *testing.T) {{\n\tif err := {name}(); err != nil {{\n\t\tt.Fatal(err)\n\t}}\n}}\n"
        )
    };
    let (a, b) = (test("A"), test("B"));
    assert_merges("a_test.go", &[&format!("package a\n{}«¦{a}¦{b}¦{a}{b}»", test("Old"))]);
    let test = |name: &str| format!("\n  it('{name}', () => {{\n    expect({name}()).toBe(true);\n  }});\n");
    let (a, b) = (test("a"), test("b"));
    assert_merges("a.test.ts", &[&format!("describe('x', () => {{{}«¦{a}¦{b}¦{a}{b}»}});\n", test("old"))]);
}

#[test]
fn docstrings_and_comments_take_two_additions() {
    assert_merges(
        "app.py",
        &[
            "def f():\n    \"\"\"Runs.\n\n    :param x: The x.\n«¦    :param a: The a,\n        at length.\n¦    :param b: The b.\n¦    :param a: The a,\n        at length.\n    :param b: The b.\n»    \"\"\"\n",
            "def f():\n    \"\"\"Runs.«¦\n\n    Args:\n        a: The a.\n    ¦\n\n    Args:\n        b: The b.\n    ¦\n\n    Args:\n        a: The a.\n        b: The b.\n    »\"\"\"\n",
            "def f():\n    \"\"\"Runs.«¦ It is fast.¦ It may fail.¦ It is fast. It may fail.»\"\"\"\n",
            "def f():\n    \"\"\"Runs.\n\n    Args:\n        x: The x.\n«¦        a: The a.\n            Optional.\n¦        b: The b.\n            Optional.\n¦        a: The a.\n            Optional.\n        b: The b.\n            Optional.\n»    \"\"\"\n",
            "# Loads it«¦ from the cache¦ lazily¦ from the cache lazily».\nx = 1\n",
            "# Settings:\n«¦# a is for this\n¦# b is for that\n¦# a is for this\n# b is for that\n»x = 1\n",
            "import a  # noqa: E1«¦, E2¦, E3¦, E2, E3»\n",
        ],
    );
    assert_merges(
        "a.ts",
        &[
            "/**\n * Runs.\n«¦ * @param a the a\n¦ * @param b the b\n¦ * @param a the a\n * @param b the b\n» */\nfunction f() {}\n",
        ],
    );
    assert_merges(
        "a.rs",
        &["/// Runs.\n«¦///\n/// Fast.\n¦///\n/// Safe.\n¦///\n/// Fast.\n///\n/// Safe.\n»fn f() {}\n"],
    );
}

#[test]
fn a_change_follows_code_into_a_new_block() {
    assert_merges(
        "app.py",
        &[
            "def f():\n«    save(user, db)\n¦    if ok:\n        save(user, db)\n¦    save(user, db, fast=True)\n¦    if ok:\n        save(user, db, fast=True)\n»",
            "def f():\n«    return load(a, b)\n¦    with lock:\n        return load(a, b)\n¦    x = load(a, b)\n    log(x)\n    return x\n¦    with lock:\n        x = load(a, b)\n        log(x)\n        return x\n»",
            "def f():\n«    a(1)\n    b(2)\n¦    if ok:\n        a(1)\n        b(2)\n¦    a(1)\n    s = '''\n    x'''\n    b(2)\n¦    if ok:\n        a(1)\n        s = '''\n    x'''\n        b(2)\n»",
        ],
    );
    assert_merges(
        "a.ts",
        &[
            "function f() {\n«  a(1);\n  b(2);\n¦  try {\n    a(1);\n    b(2);\n  } finally {\n    end();\n  }\n¦  a(1);\n  c();\n  b(2, x);\n¦  try {\n    a(1);\n    c();\n    b(2, x);\n  } finally {\n    end();\n  }\n»}\n",
        ],
    );
}

#[test]
fn a_statement_is_known_by_its_condition_or_its_function() {
    assert_merges(
        "a.go",
        &[
            "package a\nfunc f() {\n\t«if x := find(a, b, c); ¦x := find(a, b, c)\n\tif ¦if x := find(a, b, c); ¦x := find(a, b, c)\n\tif »x != nil {\n«¦\t\tone(two, three, four, five, six, seven)\n¦¦\t\tone(two, three, four, five, six, seven)\n»\t\tuse(x)\n«¦¦\t\tdone()\n¦\t\tdone()\n»\t}\n}\n",
        ],
    );
    assert_merges(
        "a.py",
        &[
            "def f():\n    send(«old¦first, second, third¦old¦first, second, third»«¦¦, retry=True¦, retry=True»)\n",
        ],
    );
    super::assert_disagree("a.py", &["def f():\n    send(«old¦first, second, third¦one, two, three»)\n"]);
}

#[test]
fn a_side_that_made_the_others_change_and_more_is_taken() {
    assert_merges(
        "a.ts",
        &[
            "x = «old¦now¦now¦now» ? kept.value : «none¦late ? kept.value : none¦none¦late ? kept.value : none»;\n",
        ],
    );
}

#[test]
fn two_additions_to_a_returned_value_are_made_in_turn() {
    assert_merges(
        "a.py",
        &[
            "def f():\n«    return load(a, b)\n¦    x = load(a, b)\n    x.sort()\n    return x\n¦    y = load(a, b, c)\n    return y[:9]\n¦    x = load(a, b, c)\n    x.sort()\n    y = x\n    return y[:9]\n»",
            "def f():\n«    return load(a, b)\n¦    x = load(a, b)\n    x.sort()\n    return x\n¦    x = load(a, b)\n    log(x)\n    return x\n¦    x = load(a, b)\n    x.sort()\n    log(x)\n    return x\n»",
        ],
    );
    assert_merges(
        "a.rs",
        &[
            "fn f() {\n«    load(a, b)\n¦    let x = load(a, b);\n    log(&x);\n    x\n¦    let y = load(a, b);\n    y.rev()\n¦    let x = load(a, b);\n    log(&x);\n    let y = x;\n    y.rev()\n»}\n",
        ],
    );
    assert_merges(
        "a.ts",
        &[
            "function f() {\n«  return load(a, b);\n¦  const x = load(a, b);\n  log(x);\n  return x;\n¦  const y = load(a, b);\n  return y.rev();\n¦  const x = load(a, b);\n  log(x);\n  const y = x;\n  return y.rev();\n»}\n",
        ],
    );
}

#[test]
fn rust_members_take_both_additions() {
    assert_merges(
        "lib.rs",
        &[
            "use a::«b¦{b, d}¦{b, c}¦{b, c, d}»;\n",
            "mod a;\n«¦mod b;\n¦mod c;\n¦mod b;\nmod c;\n»",
            "struct S {\n    a: u8,\n«¦    /// B.\n    #[serde(default)]\n    pub b: u8,\n¦    c: u8,\n¦    /// B.\n    #[serde(default)]\n    pub b: u8,\n    c: u8,\n»}\n",
            "enum E { A«¦, B(u8)¦, C¦, B(u8), C» }\n",
            "#[derive(Debug«¦, Clone¦, Default¦, Clone, Default»)]\nstruct S;\n",
            "fn f() {\n    match x {\n        A => 1,\n«¦        B => {\n            2\n        }\n¦        C => 3,\n¦        B => {\n            2\n        }\n        C => 3,\n»        _ => 0,\n    }\n}\n",
            "fn f() -> S {\n    S { a«¦, b: 1¦, c¦, b: 1, c», ..Default::default() }\n}\n",
            "fn f() -> V {\n    vec![a«¦, b(1)¦, c.d¦, b(1), c.d»]\n}\n",
            "fn f() -> R {\n    Router::new()\n        .route(\"/\", a)«¦\n        .route(\"/b\", b)¦\n        .route(\"/c\", c)¦\n        .route(\"/b\", b)\n        .route(\"/c\", c)»\n}\n",
            "fn f(«¦a: u8¦b: u8¦a: u8, b: u8») {}\nfn g() {\n    f(«¦1¦2¦1, 2»);\n}\n",
            "tests! {\n    a { 1 }\n«¦    b { 2 }\n¦    c { 3 }\n¦    b { 2 }\n    c { 3 }\n»}\n",
            "fn f() { match x { A«¦ | B¦ | C¦ | B | C» => 1 } }\n",
            "fn f(\n    a: u8,\n«¦    /// B.\n    #[x]\n    #[y(1)]\n    b: u8,\n¦    c: u8,\n¦    /// B.\n    #[x]\n    #[y(1)]\n    b: u8,\n    c: u8,\n») {}\n",
            "«¦pub ¦¦pub »«¦¦async ¦async »fn f() {}\n",
            "struct S;\n«¦\nimpl S {\n    fn a() {}\n}\n¦\nimpl S {\n    fn b() {}\n}\n¦\nimpl S {\n    fn a() {}\n    fn b() {}\n}\n»",
        ],
    );
}

#[test]
fn go_members_take_both_additions() {
    assert_merges(
        "a.go",
        &[
            "package a\n\nimport «\"fmt\"¦(\n\t\"fmt\"\n\t\"os\"\n)¦(\n\t\"fmt\"\n\t\"io\"\n)¦(\n\t\"fmt\"\n\t\"io\"\n\t\"os\"\n)»\n",
            "package a\n\ntype S struct {\n\tA int\n«¦\tB int // b\n¦\tC int `json:\"c\"`\n¦\tB int // b\n\tC int `json:\"c\"`\n»}\n",
            "package a\n\nconst (\n\tA = iota\n«¦\tB\n¦\tC\n¦\tB\n\tC\n»)\n",
            "package a\n\nvar (\n\tA = 1\n«¦\tB = 2\n¦\tC = 3\n¦\tB = 2\n\tC = 3\n»)\n",
            "package a\n\nvar rows = []R{\n\t{name: \"a\"},\n«¦\t{name: \"b\"},\n¦\t{name: \"c\"},\n¦\t{name: \"b\"},\n\t{name: \"c\"},\n»}\n",
            "package a\n\nfunc f() {\n\tswitch x {\n\tcase 1:\n\t\ta()\n«¦\tcase 2:\n\t\tb()\n¦\tcase 3:\n\t\tb()\n¦\tcase 2:\n\t\tb()\n\tcase 3:\n\t\tb()\n»\t}\n}\n",
            "package a\n«¦\nfunc (a A) Name() {}\n¦\nfunc (b *B) Name() {}\n¦\nfunc (a A) Name() {}\n\nfunc (b *B) Name() {}\n»",
            "package a\n\nfunc f() {\n\tif a {\n\t}«¦ else {\n\t}¦ else if c {\n\t}¦ else if c {\n\t} else {\n\t}»\n}\n",
            "package a\n\nfunc f(x int«¦, a int¦, b bool¦, a int, b bool») {}\n",
        ],
    );
}

#[test]
fn typescript_members_take_both_additions() {
    assert_merges(
        "a.tsx",
        &[
            "import { a«¦, c¦, b¦, b, c» } from './a';\n",
            "«¦import c from './c';\n¦import { b } from './b';\n¦import { b } from './b';\nimport c from './c';\n»run();\n",
            "export * from './a';\n«¦export * from './b';\n¦export * from './c';\n¦export * from './b';\nexport * from './c';\n»",
            "interface A {\n  a: 1;\n«¦  b?: 2;\n¦  c(): 3;\n¦  b?: 2;\n  c(): 3;\n»}\n",
            "type A = { a: 1«¦; b: 2¦; c: 3¦; b: 2; c: 3» };\n",
            "type A = 'a'«¦ | 'b'¦ | 'c'¦ | 'b' | 'c'»;\n",
            "type A =\n  | 'a'«¦\n  | 'b'¦\n  | 'c'¦\n  | 'b'\n  | 'c'»;\n",
            "function f(x«¦, options?: { a: 1 }¦, options?: { b: 2 }¦, options?: { a: 1; b: 2 }») {}\n",
            "const { a«¦, b = 1¦, c¦, b = 1, c», ...rest } = props;\n",
            "class A {\n  a = 1;\n«¦\n  @get('b')\n  b() {}\n¦\n  c() {}\n¦\n  @get('b')\n  b() {}\n\n  c() {}\n»}\n",
            "const a = <A x={1}«¦ b¦ c=\"d\"¦ b c=\"d\"» />;\n",
            "const a = (\n  <ul>\n    <A />\n«¦    <B />\n¦    <li>C</li>\n¦    <B />\n    <li>C</li>\n»  </ul>\n);\n",
            "if (a) {\n  x();\n}«¦ else if (b) {\n  y();\n}¦ else if (c) {\n  y();\n}¦ else if (b) {\n  y();\n} else if (c) {\n  y();\n}» else {\n  w();\n}\n",
            "class A implements B«¦, C¦, D¦, C, D» {}\n",
            "module.exports = { a«¦, b¦, c¦, b, c» };\n",
            "switch (x) {\n  case 1:\n    a();\n«¦    b();\n¦    c();\n¦    b();\n    c();\n»}\n",
        ],
    );
}

#[test]
fn a_file_that_both_added_gets_the_definitions_of_both() {
    assert_merges(
        "test_a.py",
        &[
            "«¦import os\n\n\ndef test_a():\n    pass\n¦import os\nimport re\n\n\ndef test_b():\n    pass\n¦import os\nimport re\n\n\ndef test_a():\n    pass\n\n\ndef test_b():\n    pass\n»",
            "«¦def a():\n    pass\n¦def b():\n    pass\n¦def a():\n    pass\n\n\ndef b():\n    pass\n»",
            "«¦from .a import A\n\n__all__ = ['A']\n¦from .b import B\n\n__all__ = ['B']\n¦from .a import A\nfrom .b import B\n\n__all__ = ['A', 'B']\n»",
        ],
    );
    assert_merges(
        "a_test.go",
        &[
            "«¦package a\n\nimport \"testing\"\n\nfunc TestA() {}\n¦package a\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc TestB() {}\n¦package a\n\nimport (\n\t\"os\"\n\t\"testing\"\n)\n\nfunc TestA() {}\n\nfunc TestB() {}\n»",
        ],
    );
    assert_merges(
        "a.test.js",
        &[
            "«¦describe('x', () => {\n  it('a', f);\n});\n¦describe('x', () => {\n  it('b', g);\n});\n¦describe('x', () => {\n  it('a', f);\n  it('b', g);\n});\n»",
        ],
    );
}

#[test]
fn the_other_order_is_the_second_candidate_in_a_function_and_its_calls_alike() {
    let case = "def f(x«¦, a¦, b»):\n«¦    use(a)\n¦    keep(b)\n»    pass\n\nf(x«¦, p¦, q»)\n";
    assert_eq!(
        texts(&settle_case("a.py", case))[..2],
        [
            "def f(x, a, b):\n    use(a)\n    keep(b)\n    pass\n\nf(x, p, q)\n",
            "def f(x, b, a):\n    keep(b)\n    use(a)\n    pass\n\nf(x, q, p)\n",
        ]
    );
    let sorted = settle_case("a.py", "import a\n«¦import c\n¦import b\n»");
    assert_eq!(texts(&sorted), ["import a\nimport b\nimport c\n", "import a\nimport c\nimport b\n"]);
}
