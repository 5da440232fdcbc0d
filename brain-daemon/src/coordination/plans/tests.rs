use super::*;
use crate::store::with_test_database;
use crate::tests::seeded;
use TaskStatus::*;
use proptest::prelude::*;

fn task(name: usize, parents: impl Iterator<Item = usize>) -> NewTask {
    let depends_on = parents.map(|parent| parent.to_string()).collect();
    NewTask { name: name.to_string(), description: String::new(), depends_on, agent_name: None }
}

/// Recomputes every status from the reported ones. Parents must come before their children.
fn model(parents: &[Vec<usize>], reported: &[Option<TaskStatus>]) -> Vec<TaskStatus> {
    let mut statuses: Vec<TaskStatus> = Vec::new();
    for (parents, reported) in parents.iter().zip(reported) {
        let of_parents = || parents.iter().map(|parent| statuses[*parent]);
        statuses.push(match reported {
            Some(status) => *status,
            None if of_parents().any(|status| matches!(status, Failed | Skipped)) => Skipped,
            None if of_parents().all(|status| status == Done) => Ready,
            None => Pending,
        });
    }
    statuses
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn statuses_follow_the_model(
        edges in prop::array::uniform7(any::<u8>()),
        updates in prop::collection::vec((0..7_usize, prop::sample::select(&[Done, Done, Failed, Running, Skipped, Ready][..])), 1..30),
    ) {
        let parents: Vec<Vec<usize>> = (0..7).map(|n| (0..n).filter(|bit| edges[n] >> bit & 1 == 1).collect()).collect();
        with_test_database(|tx| {
            let caller = Caller::for_test(tx, "", "lead");
            let tasks = parents.iter().enumerate().map(|(name, parents)| task(name, parents.iter().copied())).collect();
            let planned = Plan { tasks }.run(tx, &caller).unwrap();
            let mut reported = [None; 7];
            for (position, status) in updates {
                let task_id = planned.tasks[position].id.clone();
                let before = model(&parents, &reported);
                let is_due = before[position] != Done && parents[position].iter().all(|parent| before[*parent] == Done);
                let accepted = PlanUpdate { task_id, status, result: None, agent_id: None, agent_name: None }.run(tx, &caller).is_ok();
                assert_eq!(accepted, status != Running || is_due || before[position] == Running);
                if accepted {
                    reported[position] = (status != Ready).then_some(status);
                }
                let stored: Vec<_> = all_tasks(tx, &planned.plan_id, false).unwrap().iter().map(|task| task.status).collect();
                assert_eq!(stored, model(&parents, &reported));
            }
        });
    }
}

#[test]
fn a_long_chain_is_checked_without_recursion() {
    let mut chain: Vec<NewTask> = (0..50_000).map(|name| task(name, (name + 1..50_000).take(1))).collect();
    assert!(graph::parents(&chain).is_ok());
    chain[49_999].depends_on.push("49998".into());
    assert!(graph::parents(&chain).unwrap_err().message.ends_with("49998 -> 49999 -> 49998"));
}
