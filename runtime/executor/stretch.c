/* Lists the launches of a stretch. threads.c runs them. */
#include "runtime/executor/state.h"

/* A stretch ends early once its lists are this long, or its shared results this large. Those stay
 * until the last device has used them, which may start only when the first has finished. */
enum { MOST_LISTED = 64 * 1024, MOST_SHARED_BYTES = 16 << 20 };

void pod_stretch_begin(pod_executor *executor, const bool *is_active)
{
    pod_stretch *s = &executor->stretch;
    s->locals.count = s->tasks.count = s->entries.count = s->task_of.count = 0;
    s->work_elements = 0;
    s->shared_bytes = 0;
    FOR_EACH_ACTIVE (local, executor, is_active)
        POD_PUSH(executor->arena, &s->locals, local);
}

bool pod_stretch_is_full(const pod_stretch *stretch)
{
    return stretch->task_of.count >= MOST_LISTED || stretch->shared_bytes >= MOST_SHARED_BYTES;
}

/* The fusion's read that has the fewest names, which fewest other devices can share. */
static pod_table_entry *rarest_read(const pod_fusion *fusion, const pod_buffer_table *table)
{
    pod_table_entry *rarest = NULL;
    for (int i = 0; i < fusion->reads.count; i++) {
        pod_table_entry *entry = pod_table_entry_of(table, fusion->reads.items[i].value);
        rarest = !rarest || entry->names < rarest->names ? entry : rarest;
    }
    return rarest;
}

static bool has_same_reads(const pod_stretch *s, const pod_task *task,
                           const pod_buffer_table *table)
{
    const pod_fusion *fusion = task->thunk->fusion;
    for (int i = 0; i < fusion->reads.count; i++)
        if (s->entries.items[task->first_entry + i] !=
            pod_table_entry_of(table, fusion->reads.items[i].value))
            return false;
    return true;
}

/* No other thread is at work yet, so this needs no atomic addition. */
static void add_use(pod_executor *e, pod_table_entry *entry)
{
    atomic_store_explicit(&entry->users, entry->users + 1, memory_order_relaxed);
    POD_PUSH(e->arena, &e->stretch.entries, entry);
}

static int add_task(pod_executor *e, pod_task task)
{
    pod_stretch *s = &e->stretch;
    const pod_fusion *fusion = task.thunk->fusion;
    task.first_entry = s->entries.count;
    for (int i = 0; i < fusion->reads.count; i++)
        add_use(e, pod_table_entry_of(&e->devices[task.local].table, fusion->reads.items[i].value));
    for (int i = 0; i < fusion->writes.count; i++)
        add_use(e, pod_entry_make(e->hbm));
    POD_PUSH(e->arena, &s->tasks, task);
    s->work_elements += task.thunk->prepared->work_elements;
    return s->tasks.count - 1;
}

/* The thunk's tasks begin at `first`. Those with the same rarest read are linked, from its
 * `latest_reader` back. That number may be stale, which only makes the search longer. */
static int find_task(pod_executor *e, const pod_thunk *thunk, int first, int local)
{
    const pod_stretch *s = &e->stretch;
    const pod_device *device = &e->devices[local];
    pod_table_entry *rarest = rarest_read(thunk->fusion, &device->table);
    int latest = rarest ? rarest->latest_reader : s->tasks.count - 1;
    latest = e->shares && latest >= first && latest < s->tasks.count ? latest : -1;
    int64_t piece = pod_piece_at(&thunk->placed_ops, e->program->graph->mesh, device->position);
    for (int t = latest; t >= 0; t = s->tasks.items[t].previous)
        if (s->tasks.items[t].piece == piece &&
            has_same_reads(s, &s->tasks.items[t], &device->table))
            return t;
    int added = add_task(e, (pod_task){thunk, local, .previous = latest, .piece = piece});
    if (rarest)
        rarest->latest_reader = added;
    return added;
}

static void add_launches(pod_executor *e, const pod_thunk *thunk)
{
    pod_stretch *s = &e->stretch;
    const pod_values *writes = &thunk->fusion->writes;
    int first = s->tasks.count;
    for (int d = 0; d < s->locals.count; d++) {
        int local = s->locals.items[d], index = find_task(e, thunk, first, local);
        pod_task *task = &s->tasks.items[index];
        POD_PUSH(e->arena, &s->task_of, index);
        task->sharers++;
        for (int i = 0; task->sharers == 2 && i < writes->count; i++)
            s->shared_bytes += pod_type_bytes(&writes->items[i]->type);
        for (int i = 0, at = task->first_entry + thunk->fusion->reads.count; i < writes->count; i++)
            pod_table_name(&e->devices[local].table, writes->items[i], s->entries.items[at + i]);
    }
    if (thunk->weight && e->shares && s->tasks.count > first)
        pod_share_weights(e, &s->tasks.items[first], s->tasks.count - first);
}

static bool is_written(const pod_fusion *fusion, const pod_value *value)
{
    for (int i = 0; i < fusion->writes.count; i++)
        if (fusion->writes.items[i] == value)
            return true;
    return false;
}

void pod_stretch_add(pod_executor *executor, const pod_thunk *thunk)
{
    const pod_fusion *fusion = thunk->fusion;
    const pod_op *op = fusion->op;
    bool renames = pod_only_renames(fusion);
    if (!renames)
        add_launches(executor, thunk);
    for (int d = 0; d < executor->stretch.locals.count; d++) {
        pod_buffer_table *table = &executor->devices[executor->stretch.locals.items[d]].table;
        for (int i = 0; renames && i < op->results.count; i++)
            pod_table_copy(table, op->results.items[i], op->operands.items[i]);
        for (int i = 0; i < fusion->frees.count; i++)
            if (!executor->observer || !is_written(fusion, fusion->frees.items[i]))
                pod_table_clear(table, fusion->frees.items[i]);
    }
}
