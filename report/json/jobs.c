#include "report/json/jobs.h"

static void describe_traffic(const pod_delayed_traffic *traffic, json_object *entry)
{
    pod_json_put_text(entry, "op", traffic->first->op);
    pod_json_put_text(entry, "algorithm", traffic->first->algorithm);
    pod_json_put_integer(entry, "bytes", traffic->first->bytes);
    pod_json_put_integer(entry, "group_size", traffic->first->group_size);
    pod_json_put_real(entry, "count", traffic->runs);
    pod_json_put_real(entry, "alone_s", traffic->alone_s);
    pod_json_put_real(entry, "time_s", traffic->shared_s);
}

static void describe_link(pod_arena *arena, const pod_placed_job *jobs,
                          const pod_contested_link *link, json_object *entry)
{
    const pod_network *network = pod_network_of(jobs->profile->executable);
    pod_json_put_text(entry, "name", pod_link_name(arena, network, link->link));
    pod_json_put_integer(entry, "alike", link->alike);
    pod_json_put_real(entry, "own_load", link->own_load);
    pod_json_put_real(entry, "others_load", link->others_load);
    json_object *others = pod_json_put_array(entry, "others");
    for (int job = 0; job < POD_MOST_JOBS; job++)
        if (link->others >> job & 1)
            pod_json_put_text(others, NULL, jobs[job].name);
}

static void describe_job(const pod_placed_job *job, const pod_job_record *record,
                         const pod_job_outcome *outcome, json_object *entry)
{
    const pod_summary *alone = &job->profile->summary;
    pod_json_put_text(entry, "name", job->name);
    pod_json_put_texts(entry, "args", &record->args);
    pod_json_put_text(entry, "chips", record->chips);
    pod_json_put_integer(entry, "chip_count", record->chip_count);
    pod_json_put_real(entry, "delay_s", pod_seconds(job->delay_ps));
    pod_json_put_bool(entry, "fits", alone->fits);
    pod_json_put_real(entry, "alone_s", alone->time_s);
    pod_json_put_real(entry, "time_s", alone->time_s * outcome->slowdown);
    pod_json_put_real(entry, "longest_s", alone->time_s * outcome->longest_slowdown);
    pod_json_put_real(entry, "slowdown", outcome->slowdown);
    pod_json_put_integer(entry, "shared_links", outcome->shared_links);
}

void pod_describe_jobs(pod_arena *arena, const pod_placed_job *jobs, const pod_job_record *records,
                       int job_count, const pod_jobs_outcome *outcome, json_object *report)
{
    pod_json_put_text(report, "engine",
                      pod_split(arena, POD_JOBS_ENGINE_NAMES, ',').items[outcome->engine]);
    pod_json_put_integer(report, "shared_links", outcome->shared_links);
    json_object *entries = pod_json_put_array(report, "jobs");
    for (int job = 0; job < job_count; job++) {
        const pod_job_outcome *own = &outcome->jobs[job];
        json_object *entry = pod_json_put_object(entries, NULL);
        describe_job(&jobs[job], &records[job], own, entry);
        json_object *collectives = pod_json_put_array(entry, "collectives");
        for (int i = 0; i < own->traffics.count; i++)
            describe_traffic(&own->traffics.items[i], pod_json_put_object(collectives, NULL));
        json_object *links = pod_json_put_array(entry, "links");
        for (int i = 0; i < own->links.count; i++)
            describe_link(arena, jobs, &own->links.items[i], pod_json_put_object(links, NULL));
    }
}
