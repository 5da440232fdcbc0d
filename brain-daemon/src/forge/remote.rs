//! A git remote together with the API of its forge.

use crate::app::App;
use crate::config::forge::ForgeSettings;
use brain_forge::{Address, Forge, Token, token};
use brain_git::{CommitId, Git, SourceCheckout};
use brain_proto::{Code, Environment, Error, Result, text};
use brain_support::pattern;

/// Answers git's request for a login from the environment, so that the token is on no command line.
const CREDENTIAL_HELPER: &str =
    r#"!f() { test "$1" = get && printf 'username=x-access-token\npassword=%s\n' "$BRAIN_FORGE_TOKEN"; }; f"#;

#[derive(Clone)]
pub struct Remote {
    pub forge: Forge,
    pub name: String,
    /// Its URL has a password, which agents can read in git's settings.
    pub shows_password: bool,
    git: Git,
}

#[derive(Debug, PartialEq)]
pub enum Push {
    Done,
    /// The branch has a commit that the pushed one lacks.
    Behind,
}

impl Remote {
    /// Contacts nothing.
    pub async fn find(
        app: &App,
        checkout: &SourceCheckout,
        settings: &ForgeSettings,
        env: &Environment,
    ) -> Result<Remote> {
        let (git, name) = (checkout.git(env)?, settings.remote.as_str());
        let Some(written) = git.run_optional(["config", "--get", &format!("remote.{name}.url")]).await?
        else {
            return Err(Error::invalid(format!("the project has no remote `{name}`, so it has no forge"))
                .hint(format!(
                    "Run `git remote add {name} URL`, or set `remote` under [forge] in brain.toml."
                )));
        };
        let (used, for_pushing) = tokio::try_join!(
            git.run(["remote", "get-url", name]),
            git.run(["remote", "get-url", "--push", name])
        )?;
        let address = Address::of_remote(&[&used, &written], settings.kind, settings.api.as_deref())?;
        if for_pushing != used && address.differs_from(&for_pushing) {
            return Err(Error::invalid(format!(
                "`{name}` fetches from one repository and pushes to another"
            ))
            .hint("Pull requests from a fork are not supported. Name another `remote` under [forge]."));
        }
        let token = Token::find(&address, env).await?;
        Ok(Remote {
            forge: app.forges.client(address, token)?,
            name: name.to_owned(),
            shows_password: pattern!(r"^https?://[^/@]*:[^/@]+@").is_match(&used),
            git,
        })
    }

    /// Fetches a branch into `reference`, leaving the user's own refs alone. `None` if there is no such branch.
    pub async fn fetch(&self, branch: &str, reference: &str) -> Result<Option<CommitId>> {
        let flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap="];
        let refspec = format!("+refs/heads/{branch}:{reference}");
        let output = self.contact(&[&["fetch"], &flags[..], &[&self.name, &refspec]].concat()).await?;
        match String::from_utf8_lossy(&output.stderr) {
            _ if output.status.success() => self.git.resolve(reference).await,
            said if said.contains("couldn't find remote ref") => Ok(None),
            said => Err(self.failure("fetch from", &said)),
        }
    }

    /// Never by force.
    pub async fn push(&self, commit: &str, branch: &str) -> Result<Push> {
        // Brain's git runs no hooks, and it is a hook that uploads large files.
        if self.git.common_dir().join("lfs/objects").is_dir() {
            let output = self.contact(&["lfs", "push", &self.name, commit]).await?;
            if !output.status.success() {
                return Err(self.failure("push large files to", &String::from_utf8_lossy(&output.stderr)));
            }
        }
        let refspec = format!("{commit}:refs/heads/{branch}");
        let push =
            ["push", "--porcelain", "--no-follow-tags", "--recurse-submodules=no", &self.name, &refspec];
        let output = self.contact(&push).await?;
        let (listed, said) =
            (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        match listed.lines().find(|line| line.starts_with('!')).and_then(|line| line.rsplit('\t').next()) {
            _ if output.status.success() => Ok(Push::Done),
            Some(refusal) if refusal.starts_with("[rejected]") => Ok(Push::Behind),
            Some(refusal) => {
                Err(Error { code: Code::Forbidden, ..self.failure("push to", &format!("{refusal} {said}")) })
            }
            None => Err(self.failure("push to", &said)),
        }
    }

    /// Over HTTP, git offers the token to the forge's own host and to no other.
    async fn contact(&self, arguments: &[&str]) -> Result<std::process::Output> {
        let key = format!("credential.{}.helper", self.forge.address.origin());
        // The empty value drops the user's helpers, which would store the token.
        let (reset, helper) = (format!("{key}="), format!("{key}={CREDENTIAL_HELPER}"));
        let command = self.git.command([&["-c", &reset, "-c", &helper], arguments].concat());
        command.env(token::VARIABLE, self.forge.token().reveal()).output().await
    }

    fn failure(&self, doing: &str, said: &str) -> Error {
        let said = text::strip_control(&self.forge.token().hide_in(said));
        let words = said.lines().filter(|line| !line.starts_with("hint:")).flat_map(str::split_whitespace);
        let cause = text::clip(&words.collect::<Vec<_>>().join(" "), 600);
        let message = format!("git cannot {doing} {}: {cause}", self.name);
        let login =
            pattern!(r"(?i)authentication failed|permission denied|could not read user|error: 40[13]");
        if login.is_match(&cause) {
            return Error::forbidden(message).hint("Check the token, or the key that ssh uses.");
        }
        Error::unavailable(message)
    }

    /// Ends its git commands that hang, now and from now on.
    pub fn cancel(&self) {
        self.git.cancel();
    }
}
