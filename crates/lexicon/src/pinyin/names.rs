//! Readings that apply to contact names and commands, and not to running text.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::{Readings, Surnames, Syllable, parse};

/// Surnames that are not read as the character usually is. A surname is repeated for each reading.
const SURNAMES: &str = "\
    单 shan4,曾 zeng1,解 xie4,仇 qiu2,区 ou1,查 zha1,朴 piao2,乐 yue4,盖 ge3,盖 gai4,缪 miao4,\
    翟 zhai2,覃 qin2,覃 tan2,召 shao4,种 chong2,秘 bi4,繁 po2,员 yun4,折 she2,句 gou1,黑 he4,\
    能 nai4,阚 kan4,都 du1,华 hua4,任 ren2,纪 ji3,燕 yan1,宁 ning4,过 guo1,应 ying1,曲 qu1,\
    哈 ha3,那 na1,薄 bo2,卜 bu3,柏 bai3,贲 ben1,谌 chen2,谌 shen4,重 chong2,传 chuan2,祭 zhai4,\
    隗 wei3,隗 kui2,郇 huan2,郇 xun2,洗 xian3,眭 sui1,蕃 pi2,乜 nie4,尉 yu4,尉 wei4,蔚 yu4,\
    长 zhang3,藏 zang1,车 che1,粘 nian2,葛 ge3,贠 yun4,沈 shen3,相 xiang4,干 gan1,要 yao1,\
    舍 she4,占 zhan1,訾 zi1,莘 shen1,殷 yin1,贾 jia3,叶 ye4,费 fei4,冯 feng2,俞 yu2,於 yu1,\
    甯 ning4,靳 jin4,逄 pang2,逢 pang2,宓 mi4,宓 fu2,郗 xi1,郗 chi1,祢 mi2,阿 a1,仉 zhang3,\
    苑 yuan4,炅 gui4,炔 gui4,呙 guo1,咼 guo1,俟 qi2,拓 tuo4,朝 chao2,行 xing2,兴 xing1,\
    强 qiang2,强 jiang4,少 shao4,幺 yao1,么 yao1,供 gong1,冠 guan4,监 jian4,将 jiang1,参 can1,\
    盛 sheng4,晟 cheng2,宿 su4,台 tai2,汤 tang1,万 wan4,为 wei2,吾 wu2,鲜 xian1,旋 xuan2,\
    荥 xing2,轧 ya4,俎 zu3,撒 sa3,啜 chuai4,褚 chu3,弹 tan2,翟 di2,番 pan1,坊 fang1,芾 fei4,\
    夹 jia2,居 ju1,隽 juan4,雋 juan4,卡 ka3,厍 she4,令 ling4,陆 lu4,蒙 meng2,蒙 meng3,牟 mou2,\
    牟 mu4,佴 nai4,佴 er4,迮 ze2,笪 da2,亓 qi2,綦 qi2,莞 guan3,蒯 kuai3,瞿 qu2,虢 guo2,钭 tou3,\
    郦 li4,朐 qu2,劳 lao2,还 huan2,谷 gu3,菅 jian1,荆 jing1,湛 zhan4,缴 jiao3,绰 chuo4,\
    万俟 mo4 qi2,尉迟 yu4 chi2,长孙 zhang3 sun1,单于 chan2 yu2,澹台 tan2 tai2,令狐 ling2 hu2,\
    皇甫 huang2 fu3,乐正 yue4 zheng4,宰父 zai3 fu3,子车 zi3 ju1,拓跋 tuo4 ba2,诸葛 zhu1 ge3,\
    鲜于 xian1 yu2,亓官 qi2 guan1,段干 duan4 gan1,叱干 chi4 gan1,毌丘 guan4 qiu1";

/// Surnames whose reading is rarer than the character's ordinary one, even at the start of an entry.
const RARE_SURNAMES: &str = "要舍占少番相干能黑那折句重繁祭过种洗秘粘召藏长乐弹还行朝么逢监冠夹撒";

/// Further readings that are common in given names and in commands.
const EXTRA_READINGS: &str = "\
    靓 liang4,菁 jing1,珩 heng2,镐 hao4,偲 si1 cai1,玟 wen2 min2,颉 jie2 xie2,甯 ning2,仔 zai3 zi3,\
    少 shao4,为 wei2 wei4,兴 xing1,冠 guan4 guan1,省 xing3,曲 qu3,蔓 man4,莎 sha1,娜 na4,芾 fu2,\
    隽 jun4 juan4,乾 qian2,沈 shen3,茄 jia1,伽 jia1,嵘 rong2,铣 xian3,处 chu4 chu3,转 zhuan4,\
    倒 dao4 dao3,数 shu3,教 jiao1,干 gan1,切 qie1,载 zai4,校 jiao4,相 xiang4,应 ying4,量 liang2,\
    空 kong4,背 bei1,假 jia4,间 jian4,便 pian2,扇 shan4,佛 fu2,呢 ni2";

/// A surname very probably follows these.
const STRONG_PREFIXES: &str = "老 给 找 呼叫 拨打 联系 致电 联络 打电话 电话";
/// A surname may follow these, which include the last characters of departments and companies.
const WEAK_PREFIXES: &str = "小 阿 大 叫 呼 拨 打 和 跟 与 向 问 姓 的 是 部 科 处 室 组 司 店 行 院 校 局 厂 队 所 \
    团 班 中心 同事 同学 朋友 客户 邻居 房东 快递 司机 中介 物业 保险 外卖 装修 销售 财务 通知 告诉 提醒 回复";
/// A surname very probably precedes these, and may follow them.
const TITLES: &str = "先生 女士 小姐 太太 夫人 老师 教授 博士 医生 大夫 护士 律师 经理 主任 主管 总 董 工 老板 \
    师傅 教练 会计 秘书 书记 校长 院长 局长 处长 科长 部长 队长 警官 同学 哥 姐 叔 姨 阿姨 伯 婶 爷 奶奶 大爷 大妈 大哥 大姐";

const DIGITS: &str = "零〇一二三四五六七八九";
/// In a string of at least this many digits, 一 may be read 幺.
const MIN_DIGIT_STRING_LENGTH: usize = 3;

type Table = HashMap<Vec<char>, Vec<Vec<Syllable>>>;

fn parse_table(text: &str) -> Table {
    let mut table = Table::new();
    for (key, reading) in text.split(',').filter_map(|row| row.split_once(' ')) {
        table
            .entry(key.chars().collect())
            .or_default()
            .push(parse(reading).expect("the table is pinyin"));
    }
    table
}

static SURNAME_TABLE: LazyLock<Table> = LazyLock::new(|| parse_table(SURNAMES));
static EXTRA_TABLE: LazyLock<Table> = LazyLock::new(|| parse_table(EXTRA_READINGS));

/// Adds to `readings`, which has an element for each character of `run`. `word_lengths` has the
/// length of the dictionary word that each character is part of, or 1.
pub(super) fn add_name_readings(
    run: &[char],
    word_lengths: &[usize],
    surnames: Surnames,
    readings: &mut [Readings],
) {
    for index in 0..run.len() {
        add_surname_readings(run, index, word_lengths[index], surnames, readings);
        if word_lengths[index] == 1 {
            let extras = EXTRA_TABLE.get(&run[index..=index]).into_iter().flatten().flatten();
            extras.for_each(|&syllable| add_reading(&mut readings[index], syllable, false));
        }
    }
    let mut start = 0;
    for chunk in run.chunk_by(|&a, &b| DIGITS.contains(a) && DIGITS.contains(b)) {
        if chunk.len() >= MIN_DIGIT_STRING_LENGTH {
            let yao = parse("yao1").expect("it is pinyin")[0];
            let ones = (start..start + chunk.len()).filter(|&index| run[index] == '一');
            ones.for_each(|index| add_reading(&mut readings[index], yao, false));
        }
        start += chunk.len();
    }
}

fn add_surname_readings(
    run: &[char],
    index: usize,
    word_length: usize,
    surnames: Surnames,
    readings: &mut [Readings],
) {
    let find = |length: usize| Some((length, SURNAME_TABLE.get(run.get(index..index + length)?)?));
    let Some((length, alternatives)) = find(2).or_else(|| find(1)) else { return };
    let before: String = run[index.saturating_sub(3)..index].iter().collect();
    let after: String = run[index + length..].iter().take(2).collect();
    let follows =
        |prefixes: &str| prefixes.split_whitespace().any(|prefix| before.ends_with(prefix));
    let is_initial = index == 0 && surnames == Surnames::Likely;
    let is_prefixed = follows(STRONG_PREFIXES);
    let is_plausible = is_initial || is_prefixed || follows(WEAK_PREFIXES) || follows(TITLES);
    let has_title = TITLES.split_whitespace().any(|title| after.starts_with(title));
    // A dictionary word of three or more characters is not a name.
    if !(is_plausible || has_title || length > 1) || word_length > 2 && length == 1 && !has_title {
        return;
    }
    let is_common = word_length == 1 && !RARE_SURNAMES.contains(run[index]);
    let is_first = length > 1
        || has_title && is_plausible
        || is_common && (is_initial || is_prefixed || before.ends_with('小') && run[index] != '区');
    for (rank, syllables) in alternatives.iter().enumerate() {
        for (readings, &syllable) in readings[index..].iter_mut().zip(syllables) {
            add_reading(readings, syllable, is_first && rank == 0);
        }
    }
}

fn add_reading(readings: &mut Readings, syllable: Syllable, is_first: bool) {
    if is_first {
        readings.retain(|&other| other != syllable);
        readings.insert(0, syllable);
    } else if !readings.contains(&syllable) {
        readings.push(syllable);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_surname_has_one_syllable_per_character() {
        for (surname, readings) in SURNAME_TABLE.iter() {
            assert!(readings.iter().all(|reading| reading.len() == surname.len()), "{surname:?}");
        }
        assert!(!EXTRA_TABLE.is_empty());
    }
}
