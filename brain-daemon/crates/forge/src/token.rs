//! Finds the token for one forge, and keeps tokens from the programs that Brain starts.

use crate::address::{Address, Kind, is_hosted_by_github};
use brain_proto::{Environment, Error, Result, document, text};
use brain_support::redact;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

pub const VARIABLE: &str = "BRAIN_FORGE_TOKEN";
const GITHUB: [&str; 2] = ["GH_TOKEN", "GITHUB_TOKEN"];
const ENTERPRISE: [&str; 2] = ["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
const GITEA: [&str; 3] = ["GITEA_TOKEN", "FORGEJO_TOKEN", "GITEA_SERVER_TOKEN"];
/// The variables that say which host those tokens are for.
const GITHUB_HOSTS: [&str; 2] = ["GH_HOST", "GITHUB_SERVER_URL"];
const GITEA_HOSTS: [&str; 3] = ["GITEA_INSTANCE_URL", "GITEA_SERVER_URL", "FORGEJO_SERVER_URL"];
/// A shorter value could be part of anything.
const SHORTEST_TO_SEARCH: usize = 8;
const CLI_TIMEOUT: Duration = Duration::from_secs(20);

/// It has no `Debug`, `Display` or `Serialize`, so that it cannot be logged or stored by accident.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Token(String);

impl Token {
    pub async fn find(address: &Address, env: &Environment) -> Result<Token> {
        let (host, variables) = (address.host(), variables_for(address, env));
        let found = match variables.iter().find_map(|name| env.get(name)) {
            Some(token) => Some(token.to_owned()),
            None if address.kind == Kind::GitHub => gh_login(&host, env).await,
            None => tea_login(&host, env)?,
        };
        let login = if address.kind == Kind::GitHub { "gh auth login" } else { "tea login add" };
        let token = found.ok_or_else(|| {
            Error::invalid(format!("there is no token for {host}"))
                .hint(format!("Set {}, or log in with `{login}`.", variables.join(" or ")))
        })?;
        let token = token.trim();
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::invalid(format!("the token for {host} has an invalid character"))
                .hint("Copy it again."));
        }
        Ok(Token(token.to_owned()))
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }

    /// `text` without this token, and without anything else that looks like a secret.
    pub fn hide_in(&self, text: &str) -> String {
        redact::mask(&self.hide_itself_in(text)).into()
    }

    /// For a task, in which an example of a key may be the very subject.
    pub fn hide_itself_in(&self, text: &str) -> String {
        if self.0.len() >= SHORTEST_TO_SEARCH { text.replace(&self.0, "[hidden]") } else { text.to_owned() }
    }
}

/// The variables whose token is meant for this forge, the strongest first.
fn variables_for(address: &Address, env: &Environment) -> Vec<&'static str> {
    let host = address.host();
    let names_it = |variables: &[&str]| {
        let named: Vec<&str> = variables.iter().filter_map(|name| env.get(name)).collect();
        (!named.is_empty()).then(|| named.iter().any(|named| host_in(named) == host))
    };
    let usual = match address.kind {
        // In a job of an Enterprise server or of Gitea, GITHUB_TOKEN is that server's.
        Kind::GitHub if is_hosted_by_github(&host) && names_it(&GITHUB_HOSTS[1..]) != Some(false) => {
            GITHUB.to_vec()
        }
        Kind::GitHub if is_hosted_by_github(&host) => Vec::new(),
        Kind::GitHub if names_it(&GITHUB_HOSTS[1..]) == Some(true) => [ENTERPRISE, GITHUB].concat(),
        Kind::GitHub if names_it(&GITHUB_HOSTS[..1]) != Some(false) => ENTERPRISE.to_vec(),
        Kind::Gitea | Kind::Forgejo if names_it(&GITEA_HOSTS) != Some(false) => GITEA.to_vec(),
        _ => Vec::new(),
    };
    [vec![VARIABLE], usual].concat()
}

/// The host and port of a URL, or of a bare host.
fn host_in(url: &str) -> String {
    let rest = url.trim().split_once("://").map_or(url.trim(), |(_, rest)| rest);
    rest.split('/').next().unwrap_or_default().trim_end_matches(":443").to_lowercase()
}

async fn gh_login(host: &str, env: &Environment) -> Option<String> {
    let mut command = tokio::process::Command::new(env.which("gh")?);
    // gh would answer with a variable that was just found to be for another host.
    command.args(["auth", "token", "--hostname", host]).env_clear().envs(withheld(env, true).0);
    let printed = command.current_dir("/").stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(CLI_TIMEOUT, printed).await.ok()?.ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

fn tea_login(host: &str, env: &Environment) -> Result<Option<String>> {
    let in_home = |folder: &str| env.get("HOME").map(|home| Path::new(home).join(folder));
    let folders = [
        env.get("XDG_CONFIG_HOME").map(PathBuf::from),
        in_home(".config"),
        in_home("Library/Application Support"),
    ];
    let mut paths = folders.into_iter().flatten().map(|folder| folder.join("tea/config.yml"));
    let Some(path) = paths.find(|path| path.exists()) else { return Ok(None) };
    // The parser's own message could quote a token.
    let file = document::read_value(&path).map_err(|_| {
        Error::invalid(format!("{} cannot be read as YAML", path.display()))
            .hint(format!("Fix it, or set {VARIABLE}."))
    })?;
    Ok(file.and_then(|file| {
        let logins = file["logins"].as_array()?.iter();
        let own = logins.filter(|login| login["url"].as_str().is_some_and(|url| host_in(url) == host));
        let chosen = own.min_by_key(|login| login["default"] != true)?;
        chosen["token"].as_str().filter(|token| !token.is_empty()).map(str::to_owned)
    }))
}

/// `env` without Brain's token, under whatever name. With `is_all`, the forges' usual ones go too.
pub fn withheld(env: &Environment, is_all: bool) -> Environment {
    let usual = [&GITHUB[..], &ENTERPRISE, &GITEA].concat();
    let names = [vec![VARIABLE], if is_all { usual } else { Vec::new() }].concat();
    let values = names.iter().filter_map(|name| env.get(name)).map(str::trim);
    let values: Vec<&str> = values.filter(|value| value.len() >= SHORTEST_TO_SEARCH).collect();
    let mut rest = env.clone();
    rest.0.retain(|name, value| {
        !names.contains(&name.as_str()) && !values.iter().any(|token| value.contains(token))
    });
    rest
}

/// Tells whether two environments have the same token and the same access to models, and reveals neither.
pub fn fingerprint(token: &Token, env: &Environment) -> String {
    let is_access = |name: &&&str| ["_KEY", "_TOKEN", "_URL", "_BASE"].iter().any(|end| name.ends_with(end));
    let names = brain_proto::env::AGENT_VARIABLES.iter().filter(is_access);
    let values: Vec<&str> = names.map(|name| env.get(name).unwrap_or_default()).collect();
    text::fingerprint(format!("{}\0{}", token.0, values.join("\0")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn env_of(text: &str) -> Environment {
        let pairs = text.split(' ').filter_map(|pair| pair.split_once('='));
        Environment(pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect())
    }

    #[test]
    fn a_token_goes_only_to_the_host_that_it_is_for() {
        let (public, own) = ("https://github.com/o/r", "https://github.acme.test/o/r");
        let gitea = "https://gitea.acme.test:3000/o/r";
        for (remote, variables, expected) in [
            (public, "GITHUB_TOKEN=b GH_TOKEN=a", Some("a")),
            (public, "GH_TOKEN=a BRAIN_FORGE_TOKEN=c", Some("c")),
            (public, "GH_ENTERPRISE_TOKEN=a GITEA_TOKEN=b", None),
            (public, "GITHUB_TOKEN=a GITHUB_SERVER_URL=https://github.acme.test", None),
            (own, "GITHUB_TOKEN=a GITHUB_SERVER_URL=https://github.acme.test", Some("a")),
            (own, "GH_TOKEN=a", None),
            (own, "GH_TOKEN=a GH_ENTERPRISE_TOKEN=b", Some("b")),
            (own, "GH_ENTERPRISE_TOKEN=b GH_HOST=other.test", None),
            (gitea, "GH_TOKEN=a", None),
            (gitea, "GITEA_TOKEN=a", Some("a")),
            (gitea, "GITEA_TOKEN=a GITEA_INSTANCE_URL=https://gitea.acme.test:3000/", Some("a")),
            (gitea, "GITEA_TOKEN=a GITEA_INSTANCE_URL=https://gitea.acme.test", None),
        ] {
            let (address, env) = (Address::of_remote(&[remote], None, None).unwrap(), env_of(variables));
            let found = variables_for(&address, &env).iter().find_map(|name| env.get(name));
            assert_eq!(found, expected, "{remote} {variables}");
        }
    }

    #[test]
    fn a_token_is_withheld_under_any_name() {
        let env = env_of("BRAIN_FORGE_TOKEN=0123456789 COPY=x:0123456789@y GH_TOKEN=abcdefghij LANG=C");
        assert_eq!(withheld(&env, false), env_of("GH_TOKEN=abcdefghij LANG=C"));
        assert_eq!(withheld(&env, true), env_of("LANG=C"));
    }
}
