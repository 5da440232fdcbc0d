//! What trying a candidate merge needs of the gate, beyond its verdict.

use super::CheckRunner;
use crate::workspace::dependencies::{SETUP_TIMEOUT, write_log};
use brain_git::{CommitId, TreeId};
use brain_process::{End, Keeper, Purpose, Spec};
use brain_proto::Result;

impl CheckRunner<'_> {
    /// Runs a command of the user's on a commit, with its dependencies and after its `setup`.
    /// Returns the files as it left them, or why it failed.
    pub async fn generate(&mut self, commit: &CommitId, command: &str) -> Result<Result<TreeId, String>> {
        let (context, keeper) = (self.context, Keeper::at(self.folder.join("generator")));
        context.clear(&keeper).await?;
        if let Err(failure) = self.checkout.prepare(commit).await? {
            return Ok(Err(format!("the set-up for `{command}` failed (see {})", failure.log.display())));
        }
        self.checkout.touch();
        let tree = self.checkout.path();
        let env = context.environment_in(tree, &context.installs(commit).await?, &context.process_env)?;
        let spec = Spec {
            writable: vec![tree.to_owned(), context.cache_of(tree)],
            readable: context.repository_paths(),
            sandboxed: false,
            ..Spec::shell(Purpose::Setup, command, tree, env, Some(SETUP_TIMEOUT))
        };
        let end = context.run(&keeper, &spec).await?.end;
        if end != End::Exited(0) {
            let log = context.folder.join("checks").join(format!("generator-{}.log", &commit[..12]));
            write_log(&keeper, command, &end, &log)?;
            return Ok(Err(format!("`{command}` {end} (see {})", log.display())));
        }
        self.checkout.worktree.snapshot(commit, context.private().await?).await.map(Ok)
    }
}
