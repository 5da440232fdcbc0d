//! English and Chinese word lists used in indexing and ranking.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

/// Stop words, which say nothing about a text's subject.
const STOP_WORDS: &str = "\
    a about above after again against all also am an and any are aren as at be because been before being \
    below between both but by can cannot could couldn d did didn do does doesn doing don done down \
    during each either else ever few for from further had hadn has hasn have haven having he her here \
    hers herself him himself his how i if in into is isn it its itself just ll m may me might more most \
    much many must my myself neither no nor not of off on once only onto or other our ours ourselves out \
    over own please re s same shall she should shouldn so some such t than that the their theirs them \
    themselves then there these they this those through to too under until up upon us ve very was wasn \
    we were weren what when where whether which while who whom whose why will with within without would \
    wouldn you your yours yourself yourselves";

/// Common words that suit any subject. A small workspace has too few memories to learn this from
/// its own word counts.
const EVERYDAY: &str = "\
    able actually add ago already always another anything around ask back bad best better big bit call \
    change come continue cool day describe different discuss enough even every everything explain find \
    fine first get give go good great happen hello help hey hi keep kind know last let like likely \
    little long look lot make maybe mean mention month need never new next nice now often ok okay one \
    put quite really recent recently remember right say see seem several show since something soon sort \
    start still stuff sure take talk tell thank thing think time today try type use usually want way \
    week well work write yeah year yes yesterday yet";

/// Words of agreement, thanks and impatience, which name no subject.
const FILLER: &str = "\
    agree agreed ahead alright amazing awesome bye carry cheers correct exactly excellent hm hmm huh lgtm \
    nah nope noted oh oops perfect proceed retry sorry sound thx understood wait wow yep yup \
    好的 继续 谢谢 可以 明白 收到";

/// Words that any programming task may have. They help to rank, but do not show a shared subject.
const PROGRAMMING: &str = "\
    actual additional apply approach behavior behaviour branch break bug build case check class clean clear \
    code command comment commit context create current default delete description detail diff doc \
    documentation edit empty error example exist expect fail failure false fast feature file finish fix \
    follow function handle implement import improve input instead issue line list log main merge message \
    method miss module name none null number open option output pass problem project pull push read refactor \
    remove rename reproduce request result return revert review run script set setting short slow step stop \
    string summarise summarize summary test true undo update user value variable version wrong";

/// Irregular forms that the stemmer does not map to their base form.
const IRREGULAR: &str = "\
    became:become began:begin begun:begin broke:break broken:break brought:bring built:build bought:buy \
    caught:catch children:child chose:choose chosen:choose came:come drew:draw drawn:draw drank:drink \
    drunk:drink drove:drive driven:drive ate:eat eaten:eat fell:fall fallen:fall fed:feed felt:feel \
    fought:fight found:find flew:fly flown:fly feet:foot forgot:forget forgotten:forget froze:freeze \
    frozen:freeze got:get gotten:get gave:give given:give went:go gone:go goes:go grew:grow grown:grow \
    heard:hear hid:hide hidden:hide held:hold kept:keep knew:know known:know led:lead learnt:learn \
    lost:lose made:make men:man meant:mean met:meet mice:mouse paid:pay rode:ride ridden:ride ran:run \
    said:say saw:see seen:see sought:seek sold:sell sent:send shot:shoot shown:show sang:sing sung:sing \
    sat:sit slept:sleep spoke:speak spoken:speak spent:spend stood:stand stole:steal stolen:steal \
    swam:swim took:take taken:take taught:teach told:tell thought:think threw:throw thrown:throw \
    understood:understand woke:wake wore:wear worn:wear won:win women:woman wrote:write written:write";

/// Words that place an event in time.
const TIME: &str = "\
    ago last next recently since today tomorrow tonight week weekend weeks month months year years \
    yesterday monday tuesday wednesday thursday friday saturday sunday";

const CHINESE_STOP_WORDS: &str =
    "的了是在有和与及或也都就还吗呢吧啊呀么什怎样哪谁这那我你您他她它们个一不没很请把被给对为要会能可以";

pub const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

pub fn is_stop_word(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    WORDS.contains(word)
}

pub fn is_chinese_stop_word(character: char) -> bool {
    CHINESE_STOP_WORDS.contains(character)
}

pub fn everyday_words() -> impl Iterator<Item = &'static str> {
    EVERYDAY.split(' ')
}

pub fn filler_words() -> impl Iterator<Item = &'static str> {
    FILLER.split(' ')
}

pub fn programming_words() -> impl Iterator<Item = &'static str> {
    PROGRAMMING.split(' ')
}

pub fn base_form(word: &str) -> &str {
    static BASES: LazyLock<HashMap<&str, &str>> =
        LazyLock::new(|| IRREGULAR.split(' ').filter_map(|pair| pair.split_once(':')).collect());
    BASES.get(word).copied().unwrap_or(word)
}

pub fn is_time_word(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> =
        LazyLock::new(|| TIME.split(' ').chain(MONTHS).filter(|word| !is_stop_word(word)).collect());
    WORDS.contains(word)
}
