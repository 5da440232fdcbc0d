//! A real Gitea on loopback, with the organisation `acme` and its private repository `project`.

use brain_tests::{Output, World, real_tools, wait_for};
use serde_json::{Value, json};
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

const PASSWORD: &str = "test-pass-1";
pub const REPOSITORY: &str = "repos/acme/project";

/// `admin1` owns the organisation. `bot` and `writer` are in a team that can write, and `reader` in one
/// that cannot.
pub struct Gitea {
    /// It is served below a path, as behind a proxy.
    pub url: String,
    server: Child,
}

impl Gitea {
    pub fn start(world: &World) -> Gitea {
        let folder = world.root.join("gitea");
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let url = format!("http://127.0.0.1:{port}/git");
        let settings = format!(
            "WORK_PATH={}\n[server]\nHTTP_ADDR=127.0.0.1\nHTTP_PORT={port}\nROOT_URL={url}/\n\
             USE_SUB_URL_PATH=true\nLOCAL_ROOT_URL={url}/\nLFS_START_SERVER=true\nDISABLE_SSH=true\nOFFLINE_MODE=true\n\
             [database]\nDB_TYPE=sqlite3\nSQLITE_JOURNAL_MODE=WAL\n[api]\nMAX_RESPONSE_ITEMS=2\n\
             [security]\nINSTALL_LOCK=true\nPASSWORD_HASH_ALGO=pbkdf2_v1\n[cron.update_checker]\nENABLED=false\n",
            folder.display()
        );
        world.write(folder.join("app.ini"), settings);
        let gitea = |arguments: &[&str]| {
            // Gitea refuses to run as root. In a user namespace it is someone else, with the same files.
            let as_other = ["unshare", "--user", "--map-user", "65534", "--map-group", "65534"];
            let mut command = world.command("env");
            command.args(if brain_proto::paths::user_id() == 0 { &as_other[..] } else { &[] });
            command
                .arg(real_tools().join("bin/gitea"))
                .arg("-w")
                .arg(&folder)
                .arg("-c")
                .arg(folder.join("app.ini"));
            command.args(arguments).env("HOME", &folder).env("USER", "git").current_dir(&folder);
            command
        };
        Output::of(&mut gitea(&["migrate"])).exits(0);
        let create = ["admin", "user", "create", "--admin", "--username", "admin1", "--password", PASSWORD];
        Output::of(gitea(&create).args(["--email", "admin@example.test", "--must-change-password=false"]))
            .exits(0);
        let log = std::fs::File::create(folder.join("output")).unwrap();
        let server = gitea(&["web"]).stdout(log).stderr(Stdio::null()).spawn().unwrap();
        let gitea = Gitea { url, server };
        wait_for("Gitea to start", || gitea.try_call("admin1", "GET", "version", Value::Null).ok());

        let admin = |method: &str, path: &str, body: Value| gitea.call("admin1", method, path, body);
        admin("POST", "orgs", json!({ "username": "acme" }));
        admin(
            "POST",
            "orgs/acme/repos",
            json!({ "name": "project", "private": true, "default_branch": "main" }),
        );
        for (access, members) in [("write", &["bot", "writer"][..]), ("read", &["reader"])] {
            let units = ["repo.code", "repo.issues", "repo.pulls"];
            let team = json!({ "name": access, "permission": access, "includes_all_repositories": true, "units": units });
            let team = admin("POST", "orgs/acme/teams", team);
            for name in members {
                let email = format!("{name}@example.test");
                let user = json!({ "username": name, "email": email, "password": PASSWORD, "must_change_password": false });
                admin("POST", "admin/users", user);
                admin("PUT", &format!("teams/{}/members/{name}", team["id"]), Value::Null);
            }
        }
        gitea
    }

    pub fn token_of(&self, user: &str) -> String {
        let scopes = ["write:repository", "write:issue", "read:organization"];
        let made = self.call(
            user,
            "POST",
            &format!("users/{user}/tokens"),
            json!({ "name": "brain", "scopes": scopes }),
        );
        made["sha1"].as_str().unwrap().to_owned()
    }

    pub fn clone_url(&self, user: &str) -> String {
        format!("{}/acme/project.git", self.url.replace("://", &format!("://{user}:{PASSWORD}@")))
    }

    pub fn try_call(&self, user: &str, method: &str, path: &str, body: Value) -> Result<Value, Output> {
        let mut curl = Command::new("curl");
        curl.args(["--disable", "--silent", "--fail-with-body", "--noproxy", "*", "--request", method]);
        curl.args(["--user", &format!("{user}:{PASSWORD}"), &format!("{}/api/v1/{path}", self.url)]);
        if !body.is_null() {
            curl.args(["--header", "content-type: application/json", "--data", &body.to_string()]);
        }
        let output = Output::of(&mut curl);
        if output.code == 0 {
            Ok(serde_json::from_str(&output.stdout).unwrap_or_default())
        } else {
            Err(output)
        }
    }

    #[track_caller]
    pub fn call(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        self.try_call(user, method, path, body).unwrap_or_else(|output| panic!("{method} {path}: {output:?}"))
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
