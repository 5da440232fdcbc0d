//! Generates changes that merge cleanly and fail together, knowing who is at fault.

use crate::languages::{Body, Function, Language};
use fastrand::Rng;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Breakage {
    Signature,
    Rename,
    Duplicate,
    Behaviour,
    TwoFaults,
    NeedsPeer,
}
use Breakage::{Behaviour, Duplicate, NeedsPeer, Rename, Signature, TwoFaults};

impl Breakage {
    const ALL: [Breakage; 6] = [Signature, Rename, Duplicate, Behaviour, TwoFaults, NeedsPeer];

    pub fn title(self) -> &'static str {
        match self {
            Signature => "A changed signature with an innocent caller",
            Rename => "A rename against a new use",
            Duplicate => "Duplicate definitions",
            Behaviour => "A behaviour change that fails a peer's test",
            TwoFaults => "Two independent faults",
            NeedsPeer => "A fault beside work that needs a peer's",
        }
    }
}

type Files = BTreeMap<String, String>;

pub struct Case {
    pub language: Language,
    pub breakage: Breakage,
    pub base: Files,
    /// The files that each agent writes.
    pub work: Vec<Files>,
    pub culprits: BTreeSet<usize>,
    /// Callers and test authors, who are part of the failure but did nothing wrong.
    pub victims: BTreeSet<usize>,
}

impl Case {
    pub fn generate(seed: u64, number: usize) -> Case {
        let mut rng = Rng::with_seed(seed << 32 | number as u64);
        // In this order even a few cases in a row differ in both language and breakage.
        let (language, breakage) = (Language::ALL[(number + number / 12) % 4], Breakage::ALL[number % 6]);
        let count = rng.usize(2..=16);
        let mut idle: Vec<usize> = (0..count).collect();
        rng.shuffle(&mut idle);
        let mut base: Files = language.manifests(count).into_iter().collect();
        base.extend((0..count).map(|part| language.part(part, &original(part))));
        let work = vec![Files::new(); count];
        let case =
            Case { language, breakage, base, work, culprits: BTreeSet::new(), victims: BTreeSet::new() };
        let mut draft = Draft { case, rng, idle, parts: BTreeMap::new() };
        draft.break_it();
        draft.finish()
    }

    /// The agents that changed the file.
    pub fn owners(&self, file: &str) -> Vec<usize> {
        (0..self.work.len()).filter(|agent| self.work[*agent].contains_key(file)).collect()
    }
}

/// The places in a part that different agents can edit without a conflict.
const VALUE: usize = 0;
const SPARE: usize = 2;
const OWN: usize = 4;

fn function(name: String, body: Body) -> Function {
    Function { name, params: &["a"], body }
}

fn original(part: usize) -> Vec<Function> {
    let names = ["value", "first", "spare", "second", "own", "last"];
    names.map(|name| function(format!("{name}{part}"), Body::Plus(1))).to_vec()
}

/// Agent `n` works mainly in part `n`.
struct Draft {
    case: Case,
    rng: Rng,
    /// Agents that have no role yet.
    idle: Vec<usize>,
    /// By agent and part.
    parts: BTreeMap<(usize, usize), Vec<Function>>,
}

impl Draft {
    fn break_it(&mut self) {
        match self.case.breakage {
            kind @ (Signature | Rename | Behaviour) => self.interaction(kind),
            Duplicate => {
                let (one, other) = (self.culprit(), self.culprit());
                let twin = function("twin".into(), Body::Plus(2));
                self.part(one, one).push(twin.clone());
                self.part(other, one).insert(VALUE + 1, twin);
            }
            TwoFaults => {
                self.lone_fault();
                self.any_fault();
            }
            NeedsPeer => {
                let (provider, user) = (self.agent(), self.agent());
                let name = format!("fresh{provider}");
                self.add(provider, function(name.clone(), Body::Plus(3)));
                // Either the user gets the call wrong, or somebody else is at fault.
                let is_misused = self.idle.is_empty() || self.rng.u8(..3) == 0;
                self.call(user, provider, name, 1 + usize::from(is_misused));
                if is_misused {
                    self.case.culprits.insert(user);
                } else {
                    self.any_fault();
                }
            }
        }
    }

    fn any_fault(&mut self) {
        match self.rng.u8(..3) {
            0 if self.idle.len() > 1 => self.interaction(Signature),
            1 if self.idle.len() > 1 => self.interaction(Rename),
            _ => self.lone_fault(),
        }
    }

    fn lone_fault(&mut self) {
        let culprit = self.culprit();
        self.add(culprit, function(format!("broken{culprit}"), Body::Text));
    }

    fn interaction(&mut self, kind: Breakage) {
        let (culprit, victim) = (self.culprit(), self.agent());
        self.case.victims.insert(victim);
        let changed = &mut self.part(culprit, culprit)[VALUE];
        let name = changed.name.clone();
        match kind {
            Signature => changed.params = &["a", "b"],
            Rename => changed.name = format!("renamed{culprit}"),
            _ => changed.body = Body::Plus(2),
        }
        if kind == Behaviour {
            self.case.work[victim].extend([self.case.language.test(culprit, &name)]);
            self.perhaps_rewrite(victim);
        } else {
            self.call(victim, culprit, name, 1);
        }
    }

    fn call(&mut self, caller: usize, part: usize, name: String, arguments: usize) {
        self.add(caller, function(format!("uses{caller}"), Body::Call { part, name, arguments }));
    }

    fn add(&mut self, agent: usize, function: Function) {
        self.part(agent, agent).push(function);
        self.perhaps_rewrite(agent);
    }

    /// Half of the innocent change existing lines too, so that this does not give the culprit away.
    fn perhaps_rewrite(&mut self, agent: usize) {
        if self.rng.bool() {
            self.part(agent, agent)[OWN].body = Body::Plus(7);
        }
    }

    fn agent(&mut self) -> usize {
        self.idle.pop().expect("an agent without a role")
    }

    fn culprit(&mut self) -> usize {
        let agent = self.agent();
        self.case.culprits.insert(agent);
        agent
    }

    fn part(&mut self, agent: usize, part: usize) -> &mut Vec<Function> {
        self.parts.entry((agent, part)).or_insert_with(|| original(part))
    }

    /// Everyone else does harmless work, and one in four of them also edits a part of another's.
    fn finish(mut self) -> Case {
        let mut untouched: Vec<usize> = (0..self.case.work.len()).collect();
        self.rng.shuffle(&mut untouched);
        while let Some(bystander) = self.idle.pop() {
            self.add(bystander, function(format!("extra{bystander}"), Body::Plus(4)));
            if let Some(part) = untouched.pop_if(|_| self.rng.u8(..4) == 0) {
                self.part(bystander, part)[SPARE].body = Body::Plus(5);
            }
        }
        for ((agent, part), functions) in &self.parts {
            self.case.work[*agent].extend([self.case.language.part(*part, functions)]);
        }
        self.case
    }
}
