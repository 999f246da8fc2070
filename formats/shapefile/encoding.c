#include "shapefile/encoding.h"

#include <stdio.h>

#include "base/number.h"
#include "base/scan.h"
#include "base/utf8.h"

/* The language driver bytes that stand for each code page. 0x57 is "ANSI": Latin-1 as Windows extends it. */
static const struct {
    const char *label, *drivers;
} code_pages[] = {
    { "437", "\x01\x09\x0B\x0D\x0F\x11\x15\x18\x19\x1B" },
    { "737", "\x6A\x86" },
    { "850", "\x02\x0A\x0E\x10\x12\x14\x16\x1A\x1D\x25\x37" },
    { "852", "\x1F\x22\x23\x40\x64\x87" },
    { "857", "\x6B\x88" },
    { "860", "\x24" },
    { "861", "\x67" },
    { "863", "\x1C\x6C" },
    { "865", "\x08\x17\x66" },
    { "866", "\x26\x65" },
    { "874", "\x50\x7C" },
    { "932", "\x13\x7B" },
    { "936", "\x4D\x7A" },
    { "949", "\x4E\x79" },
    { "950", "\x4F\x78" },
    { "1250", "\xC8" },
    { "1251", "\xC9" },
    { "1252", "\x03\x57\x58\x59" },
    { "1253", "\xCB" },
    { "1254", "\xCA" },
    { "1255", "\x7D" },
    { "1256", "\x7E" },
    { "1257", "\xCC" },
    { "10000", "\x04" },
    { "10007", "\x96" },
    { "10029", "\x97" },
    { "MACGREEK", "\x98" },
    { "MAZOVIA", "\x69" },
    { "KAMENICKY", "\x68" },
};

static sm_span label_of_driver(uint8_t driver)
{
    for (size_t i = 0; driver && i < SM_COUNT(code_pages); i++)
        if (strchr(code_pages[i].drivers, driver))
            return sm_span_of(code_pages[i].label);
    return sm_span_of("");
}

/* A .cpg may name a language driver, as shapelib spells it: LDID/87. */
static sm_span label_of_cpg(sm_span cpg)
{
    sm_span number = cpg, prefix;
    int64_t driver = 0;
    bool names_driver = sm_span_take(&number, strlen("LDID/"), 1, &prefix) && sm_span_is(prefix, "LDID/") &&
                        sm_parse_int64(number, &driver) && driver >= 0 && driver <= UINT8_MAX;
    return names_driver ? label_of_driver((uint8_t)driver) : cpg;
}

sm_status sm_dbf_choose_encoding(sm_job *job, sm_span cpg, uint8_t driver, sm_dbf_encoding *encoding,
                                 sm_error *error)
{
    const char *option = job->options.encoding, *fallback = job->options.default_encoding;
    const sm_span labels[] = { sm_span_of(option ? option : ""), label_of_cpg(cpg), label_of_driver(driver),
                               sm_span_of(fallback ? fallback : ""), sm_span_of("UTF-8") };
    encoding->authority = SM_DBF_BY_OPTION;
    while (!sm_codepage_name(labels[encoding->authority], encoding->name))
        encoding->authority++;
    encoding->is_utf8 = !strcmp(encoding->name, "UTF-8");
    sm_dbf_authority given = SM_DBF_UNDECLARED;
    if (option)
        given = SM_DBF_BY_OPTION;
    else if (fallback)
        given = SM_DBF_BY_FALLBACK;
    if (encoding->authority > given)
        return sm_fail(error, SM_ERROR_USAGE, NULL, "%s %s names no one encoding; give one such as CP1252",
                       sm_dbf_authority_name(given), SM_EXCERPT(labels[given]));
    if (encoding->authority != given || encoding->is_utf8)
        return SM_OK;
    sm_codepage trial = { 0 };
    sm_status status = sm_codepage_open(&trial, &job->budget, encoding->name, error);
    sm_codepage_close(&trial);
    if (status == SM_ERROR_UNSUPPORTED)
        error->status = (int32_t)(status = SM_ERROR_USAGE);
    return status;
}

const char *sm_dbf_authority_name(sm_dbf_authority authority)
{
    static const char *const names[] = { "--encoding", ".cpg", "language driver", "--default-encoding",
                                         "default" };
    return names[authority];
}

static bool is_ascii(sm_span text)
{
    unsigned seen = 0;
    for (size_t i = 0; i < text.size; i++)
        seen |= text.data[i];
    return seen < 0x80;
}

static bool begins_character(sm_span fragment)
{
    if (fragment.size > 3)
        return false;
    if (fragment.size == 1)
        return fragment.data[0] >= 0xC2 && fragment.data[0] <= 0xF4;
    uint8_t completed[] = { 0x80, 0x80, 0x80, 0x80 };
    memcpy(completed, fragment.data, fragment.size);
    return sm_utf8_character((sm_span){ completed, sizeof completed }) > fragment.size;
}

static sm_decoded copy_utf8(sm_dbf_authority authority, sm_span text, bool fills_field, sm_buffer *into)
{
    sm_span sound = { text.data, sm_utf8_prefix(text) };
    sm_buffer_append(into, sound.data, sound.size);
    if (sound.size == text.size)
        return SM_DECODED_WHOLE;
    /* Latin-1 text that ends in an accented letter also looks cut, so something else must vouch for UTF-8. */
    bool vouched =
        authority == SM_DBF_BY_OPTION || !is_ascii(sound) || (authority == SM_DBF_BY_CPG && fills_field);
    return vouched && begins_character((sm_span){ text.data + sound.size, text.size - sound.size })
               ? SM_DECODED_CUT
               : SM_DECODED_INVALID;
}

/* The end of a field may cut a character, which then speaks neither for UTF-8 nor against it. */
static sm_text_kind kind_of(sm_span text, bool fills_field)
{
    sm_span sound = { text.data, sm_utf8_prefix(text) },
            rest = { text.data + sound.size, text.size - sound.size };
    if (rest.size && !(begins_character(rest) && (fills_field || !is_ascii(sound))))
        return SM_TEXT_OTHER;
    return is_ascii(sound) ? SM_TEXT_ASCII : SM_TEXT_UTF8;
}

static const char *speaker_of(sm_dbf_authority authority)
{
    if (authority == SM_DBF_BY_CPG)
        return "the .cpg";
    return authority == SM_DBF_BY_DRIVER ? "the language driver" : sm_dbf_authority_name(authority);
}

sm_status sm_dbf_check_encoding(const sm_dbf_encoding *encoding, unsigned name_kinds, unsigned cell_kinds,
                                const char *path, sm_error *error)
{
    unsigned kinds = cell_kinds >> SM_TEXT_UTF8 ? cell_kinds : name_kinds;
    if (kinds >> SM_TEXT_UTF8 != 1 || encoding->authority == SM_DBF_BY_OPTION)
        return SM_OK;
    return sm_fail_looks_like_utf8(path, speaker_of(encoding->authority), encoding->name, error);
}

sm_status sm_dbf_decode_text(sm_dbf_decoder *decoder, sm_span text, bool fills_field, sm_buffer *into,
                             sm_decoded *outcome, sm_error *error)
{
    const sm_dbf_encoding *encoding = decoder->encoding;
    size_t start = into->size;
    *outcome = SM_DECODED_WHOLE;
    if (!decoder->codepage.is_single_byte && is_ascii(text)) {
        sm_buffer_append(into, text.data, text.size);
    } else if (encoding->is_utf8) {
        *outcome = copy_utf8(encoding->authority, text, fills_field, into);
    } else {
        if (!decoder->codepage.budget)
            SM_TRY(sm_codepage_open(&decoder->codepage, into->budget, encoding->name, error));
        if (!(decoder->text_kinds >> SM_TEXT_OTHER))
            decoder->text_kinds |= 1u << kind_of(text, fills_field);
        *outcome = sm_codepage_decode(&decoder->codepage, text, into);
    }
    if (*outcome == SM_DECODED_INVALID)
        into->size = start;
    while (*outcome == SM_DECODED_CUT && into->size > start && into->data[into->size - 1] == ' ')
        into->size--;
    return sm_buffer_status(into, error);
}

sm_status sm_dbf_fail_text(const sm_dbf_encoding *encoding, const char *where, sm_span text, sm_error *error)
{
    if (encoding->authority == SM_DBF_UNDECLARED)
        return sm_fail(error, SM_ERROR_DATA, NULL,
                       "%s holds \"%s\", which is not UTF-8, and no encoding is declared; name it with "
                       "--encoding, such as --encoding CP1252, or with --default-encoding if other inputs "
                       "declare theirs",
                       where, SM_EXCERPT(text));
    return sm_fail(error, SM_ERROR_DATA, NULL,
                   "%s holds \"%s\", which is not %s as %s says; name the real encoding with --encoding",
                   where, SM_EXCERPT(text), encoding->name, speaker_of(encoding->authority));
}
