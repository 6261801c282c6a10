/* The table of podsim models. */
#include "launcher/report.h"

#include "base/units.h"

void pod_print_models(const pod_page *page, const pod_request *request)
{
    static const char *const plain[] = {"name",  "family",   "layers", "d_model",
                                        "heads", "kv_heads", "experts"};
    static const char *const counts[] = {"params", "active_params"};
    bool is_csv = pod_option_value(request, POD_OPT_CSV);
    pod_table table = {.arena = page->arena};
    pod_table_row(&table, "name\tfamily\tlayers\td_model\theads\tkv_heads\texperts\tparams\t%s",
                  is_csv ? "active_params\tkv_bytes_per_token" : "active\tcache a token");
    FOR_EACH_ENTRY (model, page->report, "models") {
        pod_table_start_row(&table);
        for (int i = 0; i < POD_COUNT(plain); i++)
            pod_table_cell(&table, pod_json_text(model, plain[i]));
        for (int i = 0; i < POD_COUNT(counts); i++)
            pod_table_cell(&table, is_csv ? pod_json_text(model, counts[i])
                                          : pod_format(page->arena, "%.3gB",
                                                       pod_json_real(model, counts[i]) / 1e9));
        pod_table_cell(&table, is_csv ? pod_json_text(model, "kv_bytes_per_token")
                                      : pod_show_bytes(page, model, "kv_bytes_per_token"));
        if (request->operands.count)
            pod_table_note(&table, pod_json_text(model, "fields"));
    }
    (is_csv ? pod_table_print_csv : pod_table_print)(&table, page->out);
}
