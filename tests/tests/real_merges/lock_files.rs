//! The project depends on `kept`, which gains a newer version after it was locked. Two agents then add
//! the packages `one` and `two`.

use brain_tests::runs::agent;
use brain_tests::{World, real_tools};
use serde_json::json;
use std::process::{Child, Stdio};

const PACKAGES: [&str; 3] = ["kept", "one", "two"];

/// `add` is what an agent runs, and `verify` fails unless the lock file fits the manifest.
#[track_caller]
fn settles(world: &World, lock_file: &str, add: &str, verify: &str) {
    world.commit("Lock");
    let report = world
        .run(json!([agent("one", add), agent("two", add)]), &["--no-gate", "--retries", "0"])
        .exits(0)
        .json();
    assert!(report["auto_merged"].as_array().unwrap().contains(&json!(lock_file)), "{report:#}");
    let locked = world.read(lock_file);
    assert!(PACKAGES.iter().all(|name| locked.contains(&format!("shop-{name}"))), "{locked}");
    assert!(!locked.contains("1.77.0"), "{locked}");
    world.sh(&format!("{verify}; git diff --exit-code"));
}

fn world(files: &[(&str, &str)]) -> World {
    let world = World::with_files(files).with_real_tools();
    world.script("python3", &format!("exec '{}' \"$@\"", real_tools().join("python/bin/python").display()));
    world
}

#[test]
fn node_package_managers() {
    for (lock_file, add, verify) in [
        ("package-lock.json", "npm install", "npm ci"),
        ("pnpm-lock.yaml", "pnpm add", "pnpm install --frozen-lockfile"),
        ("yarn.lock", "yarn add", "yarn install --immutable"),
        ("bun.lock", "bun add", "bun install --frozen-lockfile"),
    ] {
        let ignored = "node_modules\n.pnp.*\n.yarn\n";
        let mut world = world(&[("package.json", "{\n  \"name\": \"shop\"\n}\n"), (".gitignore", ignored)]);
        world
            .set_env("npm_config_offline", "true")
            .set_env("YARN_ENABLE_NETWORK", "0")
            .set_env("YARN_ENABLE_TELEMETRY", "0");
        for name in PACKAGES {
            let manifest = json!({ "name": format!("shop-{name}"), "version": "1.0.0" });
            world.write(world.root.join("package/package.json"), manifest.to_string());
            world.sh(&format!("tar -czf {name}.tgz -C $WORLD package"));
        }
        let add = format!("{add} shop-$ME@file:./$ME.tgz");
        world.sh(&format!("ME=kept; {add}"));
        settles(&world, lock_file, &add, verify);
    }
}

#[test]
fn cargo() {
    let manifest =
        |name: &str| format!("[package]\nname = \"shop-{name}\"\nversion = \"1.0.0\"\nedition = \"2021\"\n");
    let world = world(&[("Cargo.toml", &manifest("app")), ("src/lib.rs", ""), (".gitignore", "target\n")]);
    for name in PACKAGES {
        world.write(format!("{name}/Cargo.toml"), manifest(name));
        world.write(format!("{name}/src/lib.rs"), "");
    }
    let add = "cargo add --offline --path $ME; cargo update --offline --workspace";
    world.sh(&format!("ME=kept; {add}"));
    settles(&world, "Cargo.lock", add, "cargo metadata --offline --locked");
}

#[test]
fn go() {
    let mut world = world(&[("go.mod", "module shop\n\ngo 1.21\n")]);
    let proxy = format!("file://{}/proxy", world.root.display());
    world.set_env("GOPROXY", proxy).set_env("GOSUMDB", "off").set_env("GOFLAGS", "-modcacherw");
    let publish = |name: &str, version: &str| {
        world.sh(&format!(
            "m=example.invalid/shop-{name} v=v{version}; to=$WORLD/proxy/$m/@v; mkdir -p $to $WORLD/$v/$m@$v; cd $WORLD/$v
            echo module $m | tee $m@$v/go.mod > $to/$v.mod; echo package it > $m@$v/it.go
            echo '{{\"Version\":\"'$v'\"}}' > $to/$v.info; echo $v >> $to/list
            python3 -c 'import sys, zipfile; z = zipfile.ZipFile(sys.argv[1], \"w\"); [z.write(f) for f in sys.argv[2:]]; z.close()' $to/$v.zip $m@$v/*"
        ))
    };
    PACKAGES.iter().for_each(|name| drop(publish(name, "1.0.0")));
    let add = r#"printf 'package shop\n\nimport _ "example.invalid/shop-%s"\n' $ME > $ME.go; go mod tidy"#;
    world.sh(&format!("ME=kept; {add}"));
    publish("kept", "1.77.0");
    settles(&world, "go.sum", add, "go mod tidy; go build");
}

/// Serves the world's wheels on loopback. A listing of folders is a valid package index.
struct Index(Child, String);

impl Index {
    fn start(world: &World) -> Index {
        use std::io::BufRead;
        world.write(world.root.join("index/empty"), "");
        let mut serve = world.command("python3");
        serve
            .args(["-u", "-m", "http.server", "0", "--bind", "127.0.0.1"])
            .current_dir(world.root.join("index"));
        let mut server = serve.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut line = String::new();
        std::io::BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        Index(server, line.split(['(', ')']).nth(1).unwrap().to_owned())
    }
}

impl Drop for Index {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn publish_wheel(world: &World, name: &str, version: &str) {
    world.sh(&format!(
        "i=shop_{name}-{version}; mkdir -p $WORLD/$i.dist-info $WORLD/index/shop-{name}; cd $WORLD; : > $i.dist-info/RECORD
        printf 'Metadata-Version: 2.1\\nName: shop-{name}\\nVersion: {version}\\n' > $i.dist-info/METADATA
        printf 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n' > $i.dist-info/WHEEL
        python3 -m zipfile -c index/shop-{name}/$i-py3-none-any.whl $i.dist-info"
    ));
}

/// `settings` is the manifest, with URL in place of the index.
#[track_caller]
fn python(manifest: &str, settings: &str, lock_file: &str, add: &str, verify: &str) {
    let world = world(&[(".gitignore", ".venv\n")]);
    let index = Index::start(&world);
    PACKAGES.iter().for_each(|name| publish_wheel(&world, name, "1.0.0"));
    world.write(manifest, settings.replace("URL", &index.1));
    world.sh(&format!("ME=kept; {add}"));
    publish_wheel(&world, "kept", "1.77.0");
    settles(&world, lock_file, add, verify);
}

const PYPROJECT: &str = "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.9'\n";

#[test]
fn uv() {
    let settings = format!("{PYPROJECT}[[tool.uv.index]]\nurl = 'URL'\ndefault = true\n");
    python("pyproject.toml", &settings, "uv.lock", "uv add shop-$ME", "uv lock --check");
}

#[test]
fn poetry() {
    let settings = format!(
        "{PYPROJECT}[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = 'own'\nurl = 'URL'\n"
    );
    python("pyproject.toml", &settings, "poetry.lock", "poetry add --lock shop-$ME", "poetry check --lock");
}

#[test]
fn pipenv() {
    let settings = "[[source]]\nname = 'own'\nurl = 'URL'\nverify_ssl = false\n\n[packages]\n";
    let add =
        "echo \"shop-$ME = '*'\" >> Pipfile; if [ $ME = kept ]; then pipenv lock; else pipenv upgrade; fi";
    python("Pipfile", settings, "Pipfile.lock", add, "pipenv verify");
}

#[test]
fn gradle() {
    let build = "plugins { id 'java' }\nrepositories { maven { url = uri('packages') } }\n\
        dependencyLocking { lockAllConfigurations() }\n\
        dependencies { fileTree('needs').each { implementation it.text.trim() } }\n";
    let mut world =
        world(&[("settings.gradle", ""), ("build.gradle", build), (".gitignore", ".gradle\nbuild\n")]);
    // Java takes its home folder from the system, not from HOME.
    let home = world.home.join(".gradle");
    world.write(home.join("gradle.properties"), "org.gradle.daemon=false");
    world.set_env("GRADLE_USER_HOME", home);
    for name in PACKAGES {
        let pom = format!(
            "<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>shop-{name}</artifactId><version>1</version></project>"
        );
        world.write(format!("packages/a/shop-{name}/1/shop-{name}-1.pom"), pom);
    }
    let add = "mkdir -p needs; echo a:shop-$ME:1 > needs/$ME; gradle dependencies --write-locks";
    world.sh(&format!("ME=kept; {add}"));
    settles(&world, "gradle.lockfile", add, "gradle dependencies --write-locks");
}
