//! What synthetic speakers say: personal names, and sentences of random syllables.

use std::collections::HashSet;

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{Random, random};

/// An invented personal name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    /// In Chinese characters.
    pub label: String,
    /// With tone digits, such as `li3 ming2`.
    pub pinyin: String,
}

/// How many names there are.
pub const MOST_NAMES: usize = 20_000;

const SURNAMES: &str = "王wang2 李li3 张zhang1 刘liu2 陈chen2 杨yang2 黄huang2 赵zhao4 吴wu2 周zhou1 \
    徐xu2 孙sun1 马ma3 朱zhu1 胡hu2 郭guo1 何he2 林lin2 罗luo2 郑zheng4 梁liang2 唐tang2 程cheng2 江jiang1";

const GIVEN: &str = "伟wei3 芳fang1 敏min3 明ming2 静jing4 金jin1 丽li4 强qiang2 磊lei3 军jun1 洋yang2 \
    勇yong3 艳yan4 杰jie2 娟juan1 涛tao1 超chao1 秀xiu4 霞xia2 平ping2 刚gang1 英ying1 华hua2 文wen2 \
    兰lan2 红hong2 飞fei1 鹏peng2 波bo1 宁ning2 欣xin1 雪xue3 志zhi4 思si1 海hai3 东dong1 春chun1 瑞rui4";

/// Each onset, then the rimes that commonly follow it in Mandarin.
const SYLLABLES: &str = "\
    - a ai an ang ao e en er ou ya yan yang yao ye yi yin ying yong you yu yuan yue yun
    - wa wai wan wang wei wen weng wo wu
    b a ai an ang ao ei en eng i ian iao ie in ing o u
    p a ai an ang ao ei en eng i ian iao ie in ing o ou u
    m a ai an ang ao ei en eng i ian iao ie in ing iu o ou u
    f a an ang ei en eng o ou u
    d a ai an ang ao e eng i ian iao ie ing iu ong ou u uan ui un uo
    t a ai an ang ao e eng i ian iao ie ing ong ou u uan ui un uo
    n a ai an ang ao e ei en eng i ian iang iao ie in ing iu ong u uan uo v
    l a ai an ang ao e ei eng i ia ian iang iao ie in ing iu ong ou u uan un uo v
    g a ai an ang ao e ei en eng ong ou u ua uai uan uang ui un uo
    k a ai an ang ao e en eng ong ou u ua uai uan uang ui un uo
    h a ai an ang ao e ei en eng ong ou u ua uai uan uang ui un uo
    j i ia ian iang iao ie in ing iong iu u uan ue un
    q i ia ian iang iao ie in ing iong iu u uan ue un
    x i ia ian iang iao ie in ing iong iu u uan ue un
    zh a ai an ang ao e en eng i ong ou u ua uan uang ui un uo
    ch a ai an ang ao e en eng i ong ou u uai uan uang ui un uo
    sh a ai an ang ao e en eng i ou u ua uai uan uang ui un uo
    r an ang ao e en eng i ong ou u uan ui un uo
    z a ai an ang ao e ei en eng i ong ou u uan ui un uo
    c a ai an ang ao e en eng i ong ou u uan ui un uo
    s a ai an ang ao e en eng i ong ou u uan ui un uo";

fn characters(table: &str) -> Vec<(&str, &str)> {
    let split = |entry| str::split_at(entry, '王'.len_utf8());
    table.split_whitespace().map(split).collect()
}

/// The first `count` of a list of [`MOST_NAMES`], no two alike without their tones. They
/// are drawn from few characters, so that many differ in a single sound.
pub fn names(count: usize, seed: u64) -> Vec<Name> {
    let (surnames, given) = (characters(SURNAMES), characters(GIVEN));
    let random = &mut random(seed, 1);
    let draw = || {
        let length = if random.random_bool(0.75) { 2 } else { 3 };
        let tables = [&surnames, &given, &given].into_iter().take(length);
        let (label, pinyin): (String, Vec<&str>) =
            tables.filter_map(|table| table.choose(random).copied()).unzip();
        Name { label, pinyin: pinyin.join(" ") }
    };
    let mut heard = HashSet::new();
    std::iter::repeat_with(draw)
        .filter(|name| heard.insert(name.pinyin.replace(char::is_numeric, "")))
        .take(count.min(MOST_NAMES))
        .collect()
}

/// `names` as a word list's file: a label, a tab and its pinyin on each line.
pub fn list_text(names: &[Name]) -> String {
    names.iter().map(|name| format!("{}\t{}\n", name.label, name.pinyin)).collect()
}

/// Those as toneless syllables.
pub(super) fn syllables() -> Vec<String> {
    let row = |line: &'static str| {
        let mut words = line.split_whitespace();
        let onset = words.next().unwrap_or_default().trim_matches('-');
        words.map(move |rime| format!("{onset}{rime}"))
    };
    SYLLABLES.lines().flat_map(row).collect()
}

/// Three to nine of `syllables`, with tones.
pub(super) fn sentence(syllables: &[String], random: &mut Random) -> String {
    let length = random.random_range(3..=9u32);
    let toned = |_| Some(format!("{}{}", syllables.choose(random)?, random.random_range(1..=4u8)));
    (0..length).filter_map(toned).collect::<Vec<_>>().join(" ")
}
