#include "launcher/report.h"

#include "base/units.h"

#include <string.h>

char *pod_show_seconds(const pod_page *page, json_object *root, const char *path)
{
    return pod_format_seconds(page->arena, pod_json_real(root, path));
}

char *pod_show_bytes(const pod_page *page, json_object *root, const char *path)
{
    return pod_format_bytes(page->arena, pod_json_real(root, path));
}

char *pod_show_percent(const pod_page *page, json_object *root, const char *path)
{
    return pod_format(page->arena, "%.1f%%", 100 * pod_json_real(root, path));
}

char *pod_show_amount(const pod_page *page, json_object *root, const char *path)
{
    double amount = pod_json_real(root, path);
    return amount < 9999.5 ? pod_format(page->arena, amount < 99.95 ? "%#.3g" : "%.0f", amount)
                           : pod_format_si(page->arena, amount, "");
}

char *pod_show_count(const pod_page *page, json_object *root, const char *path, const char *noun)
{
    double count = pod_json_real(root, path);
    return pod_format(page->arena, "%.0f %s%s", count, noun, count == 1 ? "" : "s");
}

char *pod_show_command(const pod_page *page, json_object *root, const char *path)
{
    pod_strings words = pod_json_texts(page->arena, root, path);
    for (int i = 0; i < words.count; i++) {
        pod_strings pieces = {0};
        const char *word = words.items[i];
        if (!strpbrk(word, " \t\n'\"\\$`*?[](){}<>|&;#~!"))
            continue;
        for (size_t length;; word += length + 1) {
            length = strcspn(word, "'");
            POD_PUSH(page->arena, &pieces, pod_format(page->arena, "'%.*s'", (int)length, word));
            if (!word[length])
                break;
        }
        words.items[i] = pod_join(page->arena, &pieces, "\\'");
    }
    return pod_format(page->arena, "podsim %s", pod_join(page->arena, &words, " "));
}

static void print_remarks(const pod_page *page, const char *path, const char *label, bool *is_first)
{
    FOR_EACH_ENTRY (remark, page->report, path) {
        fprintf(page->out, "%s%s: %s\n", *is_first ? "\n" : "", label, pod_json_text(remark, ""));
        *is_first = false;
    }
}

void pod_print_report(pod_arena *arena, const pod_request *request, json_object *report, FILE *out)
{
    pod_page page = {arena, report, out};
    if (pod_option_value(request, POD_OPT_JSON)) {
        fprintf(out, "%s\n", pod_json_format(report));
        return;
    }
    if (pod_json_at(report, "dump")) {
        fputs(pod_json_text(report, "dump"), out);
        return;
    }
    if (pod_json_at(report, "points"))
        pod_print_sweep(&page, request);
    else if (request->is_search)
        pod_print_search(&page, request);
    else if (request->command == POD_MODELS)
        pod_print_models(&page, request);
    else if (request->command == POD_TOPO)
        pod_print_topo(&page);
    else if (request->command == POD_OCS)
        pod_print_ocs(&page);
    else if (request->command == POD_CALIBRATE)
        pod_print_calibration(&page);
    else if (pod_is_model_command(request->command))
        pod_print_model(&page);
    else
        pod_print_run(&page);
    if (pod_option_value(request, POD_OPT_CSV))
        return;
    if (pod_json_at(report, "accuracy"))
        fprintf(out, "\nAccuracy: %s\n", pod_json_text(report, "accuracy.summary"));
    bool is_first = true;
    print_remarks(&page, "notes", "Note", &is_first);
    print_remarks(&page, "warnings", "Warning", &is_first);
}
