//! Finds the header row of a table, and the title rows above its entries.

use super::cells::{is_data, is_pronunciation};
use super::{ListError, ListReader, Row};
use crate::pinyin;

/// The most rows that may precede a header.
const MAX_TITLE_ROWS: usize = 10;
/// The same where a header has one recognized title, or where there is no header.
const MAX_UNCERTAIN_TITLE_ROWS: usize = 3;

/// What a column contains, according to its title.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A person's full name, which is preferred to any other name column.
    FullName,
    Name,
    /// A name column whose title is also a plausible command, so that it is no header on its own.
    GenericName,
    GivenName,
    MiddleName,
    FamilyName,
    /// The name of a row that has no person's name.
    Company,
    Pronunciation,
    Other,
}

/// Titles in lowercase and simplified characters, without spaces or punctuation.
const TITLES: [(Role, &str); 9] = [
    (
        Role::FullName,
        "fullname displayname contactname employeename customername 姓名 全名 联系人姓名 员工姓名 客户姓名 中文名 中文姓名",
    ),
    (
        Role::Name,
        "name names label command commands voicecommand word words phrase phrases keyword keywords \
        名字 名称 联系人 命令 命令词 指令 指令词 语音指令 词语 词条 词汇 关键词 唤醒词",
    ),
    (
        Role::GenericName,
        "contact contacts entry text utterance employee person hanzi chinese 词 单词 短语 汉字 中文 文本 地名 人名 员工",
    ),
    (Role::GivenName, "firstname givenname forename first 名"),
    (Role::MiddleName, "middlename additionalname 中间名"),
    (Role::FamilyName, "lastname familyname surname last 姓 姓氏"),
    (
        Role::Company,
        "company organization organisation organizationname organization1name companyname 公司 单位 公司名称",
    ),
    (
        Role::Pronunciation,
        "pronunciation pronunciations pinyin phones phonemes phonetic arpabet reading spoken spokenform soundslike \
        拼音 全拼 汉语拼音 姓名拼音 读音 发音 读法 注音",
    ),
    (
        Role::Other,
        "id no number index department dept team group title jobtitle role phone phonenumber telephone tel mobile \
        mobilephone cell ext extension fax email emailaddress address city notes note comment comments description action \
        category type nickname birthday 序号 编号 工号 部门 职务 职位 电话 电话号码 联系电话 联系方式 号码 手机 手机号 手机号码 \
        分机 邮箱 电子邮箱 地址 备注 性别 分组 类别 昵称 说明 功能",
    ),
];

/// A first line that contains one of these and precedes a blank line is a title.
const TITLE_KEYWORDS: &str = "contact list directory phonebook report export generated commands \
    通讯录 通訊錄 名单 名單 列表 名册 一览 电话簿 电话本 词表 导出";
const TOTALS: [&str; 5] = ["total", "totals", "合计", "总计", "共计"];

/// `title` as [`TITLES`] spells it, without any remark in parentheses or trailing number.
pub fn normalize_title(title: &str) -> String {
    let narrow = title.chars().map(files::narrow).take_while(|&c| c != '(');
    narrow
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .map(pinyin::simplified)
        .collect()
}

pub fn find_role(title: &str) -> Option<Role> {
    let title = normalize_title(title);
    let title = title.trim_end_matches(|c: char| c.is_ascii_digit());
    TITLES
        .iter()
        .find(|(_, titles)| titles.split_whitespace().any(|known| known == title))
        .map(|(role, _)| *role)
}

pub fn is_column_title(title: &str) -> bool {
    find_role(title).is_some()
}

/// Whether `rows[index]` is a header of several columns with two recognized titles, or with one
/// above a column of numbers.
pub fn is_header_row(rows: &[Row], index: usize) -> bool {
    index <= MAX_TITLE_ROWS && may_be_header(rows, index) && {
        let title_count = rows[index].iter_filled().filter(|cell| is_column_title(cell)).count();
        title_count >= 2
            || title_count == 1 && index <= MAX_UNCERTAIN_TITLE_ROWS && is_above_data(rows, index)
    }
}

/// Whether `rows[index]` has several cells, all plain text, and the rows above it are narrower.
fn may_be_header(rows: &[Row], index: usize) -> bool {
    let cells = rows[index].iter_filled().map(str::trim);
    let (width, label) = (cells.clone().count(), rows[index].get_cell(0));
    width > 1
        && cells.clone().all(|cell| !is_data(cell) && !is_pronunciation(label, cell))
        && rows[..index].iter().all(|row| row.iter_filled().count() < width)
}

/// Whether a column has text in `rows[index]`, and numbers or contact details in the next rows.
fn is_above_data(rows: &[Row], index: usize) -> bool {
    let has_data = |column| {
        let cells = rows[index + 1..].iter().map(|row| row.get_cell(column).trim());
        let mut cells = cells.filter(|cell| !cell.is_empty()).take(MAX_TITLE_ROWS).peekable();
        cells.peek().is_some() && cells.all(is_data)
    };
    (0..rows[index].cells.len())
        .any(|column| !rows[index].get_cell(column).is_empty() && has_data(column))
}

/// The number of title rows at the start of `rows`: single cells before a blank line or a wider
/// table, with a keyword such as "contacts" unless they precede both.
fn count_title_rows(rows: &[Row]) -> usize {
    let is_title_block = |&count: &usize| {
        let (titles, body) = rows.split_at(count);
        let has_keyword = |row: &Row| {
            let text = row.cells.concat().to_lowercase();
            TITLE_KEYWORDS.split_whitespace().any(|keyword| text.contains(keyword))
        };
        let precedes_blank_line = titles[count - 1].line + 1 < body[0].line;
        let precedes_table = body.len() > 1 && body.iter().all(|row| row.iter_filled().count() > 1);
        let evidence = [titles.iter().any(has_keyword), precedes_blank_line, precedes_table];
        titles.iter().all(|row| row.iter_filled().count() == 1)
            && evidence.iter().filter(|&&holds| holds).count() >= 2
    };
    (1..rows.len().min(MAX_UNCERTAIN_TITLE_ROWS + 1)).rfind(is_title_block).unwrap_or(0)
}

/// A header that [`is_header_row`] does not accept: it has only a name title, or unknown titles
/// above numbers.
fn find_uncertain_header(rows: &[Row]) -> Option<usize> {
    let title_count = count_title_rows(rows);
    (0..rows.len().saturating_sub(1).min(MAX_UNCERTAIN_TITLE_ROWS + 1)).find(|&index| {
        let roles: Vec<_> = rows[index].iter_filled().map(find_role).collect();
        let is_at_top = index == 0 || index == title_count;
        match roles[..] {
            [Some(Role::FullName)] => true,
            [Some(Role::Name)] => {
                is_at_top || rows[index - 1].line + 1 < rows[index].line && index == 1
            }
            [_] => false,
            _ => {
                let has_title = roles.iter().any(|role| {
                    matches!(role, Some(Role::FullName | Role::Name | Role::Pronunciation))
                });
                may_be_header(rows, index)
                    && is_at_top
                    && (has_title || rows.len() > index + 2 && is_above_data(rows, index))
            }
        }
    })
}

impl ListReader<'_> {
    /// Splits `rows` into the header, if any, and the rows of entries.
    pub(super) fn split_header<'r>(
        &mut self,
        rows: &'r [Row],
    ) -> Result<(Option<&'r Row>, Vec<&'r Row>), ListError> {
        const REMEDY: &str = "pass --header-row 0 if every line is an entry";
        let index = match self.format.header_row {
            Some(0) => return Ok((None, rows.iter().collect())),
            Some(line) => {
                let index = rows.iter().position(|row| row.line == line);
                index.ok_or_else(|| ListError::MissingHeader { name: self.name.into(), line })?
            }
            None => {
                let certain = (0..rows.len()).find(|&index| is_header_row(rows, index));
                let is_named = |row: &Row| {
                    self.format
                        .name_columns
                        .iter()
                        .any(|column| !is_data(column) && row.cells.contains(column))
                };
                let certain =
                    certain.or_else(|| rows.iter().take(MAX_TITLE_ROWS).position(is_named));
                let index = certain.or_else(|| find_uncertain_header(rows));
                let title_count = index.unwrap_or_else(|| count_title_rows(rows));
                for row in &rows[..title_count] {
                    let text = row.iter_filled().collect::<Vec<_>>().join(" ");
                    self.add_warning(
                        row.line,
                        format_args!("skipped `{text}` as a title; {REMEDY}"),
                    );
                }
                let Some(index) = index else {
                    return Ok((None, rows[title_count..].iter().collect()));
                };
                if certain.is_none() {
                    let text = rows[index].iter_filled().collect::<Vec<_>>().join(" ");
                    self.add_warning(
                        rows[index].line,
                        format_args!("skipped `{text}` as a header; {REMEDY}"),
                    );
                }
                index
            }
        };
        let header = &rows[index];
        let mut body: Vec<&Row> =
            rows[index + 1..].iter().filter(|row| row.cells != header.cells).collect();
        let is_total = |row: &mut &Row| {
            row.iter_filled()
                .next()
                .is_some_and(|cell| TOTALS.contains(&&normalize_title(cell)[..]))
        };
        if let Some(row) = body.pop_if(is_total) {
            self.add_warning(row.line, "skipped a row of totals");
        }
        Ok((Some(header), body))
    }
}
