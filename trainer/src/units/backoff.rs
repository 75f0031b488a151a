//! What a state falls back on when training has few frames of it, or none.

use super::{Attribute, Node, Unit, UnitMoments, UnitSet, pooled_by};
use crate::acoustic::StateId;
use crate::gmm::Moments;
use lexicon::language::{Language, PhoneId};

/// Phones that can stand in for one another: Mandarin's, then those of CMUdict.
const NEIGHBOURS: &str = "\
    b d g,p t k,f h,m n,l r,j z zh,q c ch,x s sh,_a _o _e,_i _v,_u _o,a ia ua,o uo,e er,i v,u ou,\
    ii iii,ai uai,ei ui,ao iao,ou iu,an uan,en un,ang iang uang,eng ueng ong,ong iong,ie ve,\
    ian van,in ing vn,\
    B D G,P T K,F TH,V DH,S Z,SH ZH,CH JH,M N NG,AA AO AW,OW OY,UH UW W,IY Y,AE EH,AH IH,AY EY,ER R";

/// Each level of backing off counts for this many frames at the level below.
const LEVEL_FRAMES: f64 = 3.0;

/// For each state, and then for unknown words: its own frames, backed by those of its phone in any
/// context, those of near phones, and all speech. Every count is positive.
pub fn priors(set: &UnitSet, language: &Language, seen: &UnitMoments, dims: usize) -> Vec<Moments> {
    let names = language.phone_names();
    let by_position = pooled_by(seen, |unit| (unit.phone, unit.position));
    let pool = |wanted: &dyn Fn(PhoneId, u8) -> bool| {
        let members = by_position.iter().filter(|((phone, position), _)| wanted(*phone, *position));
        Moments::pooled(dims, members.map(|(_, moments)| moments))
    };
    let everything = |wanted| pool(wanted).smoothed(&Moments::standard(dims), LEVEL_FRAMES);
    let speech = everything(&|phone, _| phone.is_spoken());
    let silence = everything(&|phone, _| phone == PhoneId::SILENCE);

    let mut fallbacks = vec![Moments::zero(dims); set.states() + 1];
    fallbacks[UnitSet::SILENCE.index()] = silence.clone();
    fallbacks[UnitSet::PAUSE.index()] = silence;
    fallbacks[set.states()] = speech.clone();
    for phone in set.spoken_phones() {
        let has = |group: &str, phone: PhoneId| group.split(' ').any(|n| n == names[phone.index()]);
        let groups: Vec<&str> = NEIGHBOURS.split(',').filter(|group| has(group, phone)).collect();
        for position in 0..set.length(phone) {
            let near = pool(&|other, at| at == position && groups.iter().any(|g| has(g, other)));
            let own = pool(&|other, at| (other, at) == (phone, position))
                .smoothed(&near.smoothed(&speech, LEVEL_FRAMES), LEVEL_FRAMES);
            for state in set.states_at(Unit::alone(phone, position)) {
                fallbacks[state.index()].add(&own, 1.0);
            }
        }
    }
    let own = pooled_by(seen, |unit| set.state(unit).index());
    let backed = |(state, fallback): (usize, &Moments)| {
        let own = own.get(&state).cloned().unwrap_or_else(|| Moments::zero(dims));
        own.smoothed(fallback, LEVEL_FRAMES)
    };
    fallbacks.iter().enumerate().map(backed).collect()
}

/// The names of the phones that training never saw.
pub(crate) fn unseen_phones(set: &UnitSet, language: &Language, seen: &UnitMoments) -> Vec<String> {
    let (names, heard) = (language.phone_names(), pooled_by(seen, |unit| unit.phone));
    let unseen = set.spoken_phones().filter(|phone| !heard.contains_key(phone));
    unseen.map(|phone| names[phone.index()].into()).collect()
}

impl UnitSet {
    /// The states of a unit's phone and position, in any context.
    fn states_at(&self, unit: Unit) -> Vec<StateId> {
        let (mut states, mut pending) = (Vec::new(), vec![unit.phone.index()]);
        while let Some(node) = pending.pop() {
            match &self.nodes[node] {
                Node::Leaf(state) => states.push(*state),
                Node::Split { question, yes } => match question.attribute {
                    Attribute::Position => {
                        pending.push(yes + usize::from(!question.holds(unit)));
                    }
                    _ => pending.extend([*yes, yes + 1]),
                },
            }
        }
        states
    }
}
