//! What a check prints goes into reports, prompts and the database. The environment's keys must not.

use crate::solo;
use brain_tests::World;

#[test]
fn a_key_that_a_check_prints_is_hidden_everywhere() {
    let mut world = World::small();
    world.set_env("SERVICE_KEY", "plain-words-of-a-key");
    world.set_env("DATABASE_PASSWORD", "billing_service");
    world.write("billing_service/main.py", "");
    world.commit("Add the service");
    let check = r#"[ ! -e new ] || { echo "new:1: error: bad $SERVICE_KEY in billing_service"; echo "$SERVICE_KEY" >&2; exit 1; }"#;
    solo(&world, "touch new", &["--check", check]).exits(1).says("bad [hidden] in billing_service");
    assert_eq!(world.sh("grep -rl plain-words-of-a-key $BRAIN_HOME || true"), "");
}
