/* A model is timed, advised on and searched through structs alone. */
#include "base/cache.h"
#include "frontends/model/parallelism.h"
#include "studies/model/advice.h"
#include "studies/search/model.h"
#include "tests/support/check.h"

enum { CHIPS = 4, BATCH = 8, SEQ = 1024 };

static pod_experiment setup_with(const char *setting)
{
    pod_topology_options options = {
        .size = sizeof options, .name = "v5e-4", .settings = (const char *[]){setting, NULL}};
    pod_topology *topology;
    REQUIRE_OK(pod_topology_create(&options, &topology, &err));
    pod_arena_adopt(arena, topology->arena);
    return (pod_experiment){.topology = topology, .compile.size = sizeof(pod_compile_options)};
}

static pod_model_job training_job(void)
{
    pod_model_job job = {.run = {.phase = POD_TRAINING,
                                 .batch = BATCH,
                                 .seq = SEQ,
                                 .degrees = {1, 1, 1, 1, 1, 1},
                                 .dtype = POD_BF16,
                                 .param_dtype = POD_F32,
                                 .grad_dtype = POD_F32,
                                 .mu_dtype = POD_F32,
                                 .kv_dtype = POD_BF16,
                                 .microbatches = 1,
                                 .pipeline_repeats = 1,
                                 .accumulation_steps = 1,
                                 .remat = POD_REMAT_NONE}};
    REQUIRE_OK(pod_model_parse(arena, "qwen3-0.6b,layers=8,vocab=512", &job.model, &err));
    return job;
}

static pod_model_job data_parallel_job(void)
{
    pod_model_job job = training_job();
    job.run.degrees[POD_DP] = CHIPS;
    pod_model_job_make_mesh(arena, &job);
    return job;
}

static const pod_profile *simulate(const pod_model_job *job, const pod_experiment *setup,
                                   pod_model_step *out_step)
{
    pod_profile *profile;
    REQUIRE_OK(
        pod_model_job_simulate(arena, job, setup, out_step, &profile, &(pod_strings){0}, &err));
    return profile;
}

static void metrics_follow_from_the_profile(void)
{
    pod_experiment setup = setup_with(NULL);
    pod_model_job job = data_parallel_job();
    job.usd_per_chip_hour = 3;
    job.token_budget = 1000 * BATCH * SEQ;
    pod_model_step step;
    const pod_profile *profile = simulate(&job, &setup, &step);
    pod_model_metrics metrics = pod_measure_model(arena, &job, &step, profile);

    double step_s = profile->summary.time_s;
    CHECK_NEAR(metrics.tokens_per_s_per_chip, BATCH * SEQ / step_s / CHIPS, 1e-12);
    CHECK_NEAR(metrics.cost.budget_usd, 1000 * step_s / 3600 * CHIPS * 3, 1e-12);
    int64_t bytes = metrics.memory.padding_bytes + metrics.memory.slack_bytes;
    for (int k = 0; k < POD_MEMORY_KIND_COUNT; k++)
        bytes += metrics.memory.bytes[k];
    CHECK_EQUAL(bytes, profile->summary.hbm_peak_bytes);
    if (CHECK_EQUAL(metrics.communication.count, 1))
        CHECK_TEXT(metrics.communication.items[0].over, "dp");
}

static void each_remedy_on_the_same_pod_fits(void)
{
    pod_experiment setup = setup_with("chip.hbm_gib=2.75");
    pod_model_job job = data_parallel_job();
    job.run.batch = 4 * BATCH;
    pod_model_step step;
    const pod_profile *profile = simulate(&job, &setup, &step);
    CHECK(!profile->summary.fits);
    pod_memory_advice advice = pod_advise_on_memory(arena, &job, profile);
    int checked = 0;
    for (int i = 0; i < advice.remedies.count; i++) {
        const pod_remedy *remedy = &advice.remedies.items[i];
        if (remedy->kind == POD_REMEDY_LARGER_POD)
            continue;
        test_context("remedy %d", (int)remedy->kind);
        CHECK(simulate(&remedy->job, &setup, &step)->summary.fits);
        checked++;
    }
    CHECK(checked >= 2);
}

static void plans_keep_what_is_held_and_time_as_they_do_alone(void)
{
    pod_search_options options = {
        .setup = setup_with(NULL), .holds_placement = true, .top = 3, .budget = 8, .threads = 2};
    pod_model_space space = {.job = training_job(), .held_degrees[POD_TP] = 2, .holds_remat = true};
    pod_findings found;
    REQUIRE_OK(pod_search_model(arena, &space, &options, &found, &err));
    CHECK_EQUAL(found.plans.count, options.top);
    CHECK(found.profile->summary.time_s == found.plans.items[0]->outcome->summary.time_s);
    double earlier_s = 0;
    for (int i = 0; i < found.plans.count; i++) {
        const pod_trial_outcome *outcome = found.plans.items[i]->outcome;
        const pod_run_config *run = &outcome->job->run;
        test_context("%s", pod_format_degrees(arena, run->degrees));
        CHECK_EQUAL(run->degrees[POD_TP], 2);
        CHECK_EQUAL(run->remat, POD_REMAT_NONE);
        pod_experiment fresh = setup_with(NULL);
        double alone_s = simulate(outcome->job, &fresh, &(pod_model_step){0})->summary.time_s;
        CHECK(outcome->summary.time_s == alone_s);
        CHECK(alone_s >= earlier_s);
        earlier_s = alone_s;
    }
}

static pod_cache_counts selections_on(const pod_experiment *setup)
{
    return pod_cache_counts_of(setup->topology->network->cache, "selection");
}

static void plans_choose_each_schedule_once_on_any_threads(void)
{
    pod_cache_counts counts[2];
    for (int i = 0; i < 2; i++) {
        pod_search_options options = {.setup = setup_with(NULL),
                                      .holds_placement = true,
                                      .top = 3,
                                      .budget = 8,
                                      .threads = 1 + 2 * i};
        pod_model_space space = {.job = training_job(), .held_degrees = {1, 1, 2, 1, 1, 2}};
        pod_findings found;
        REQUIRE_OK(pod_search_model(arena, &space, &options, &found, &err));
        counts[i] = selections_on(&options.setup);
    }
    CHECK(counts[0].hits > counts[0].misses && counts[0].misses > 0);
    CHECK_EQUAL(counts[1].misses, counts[0].misses);
}

static void a_program_that_is_compiled_again_has_whole_schedules(void)
{
    pod_experiment setup = setup_with(NULL);
    pod_model_job job = data_parallel_job();
    const pod_profile *first = simulate(&job, &setup, &(pod_model_step){0});
    const pod_profile *second = simulate(&job, &setup, &(pod_model_step){0});
    CHECK_EQUAL(selections_on(&setup).hits, first->executable->collectives.traffic_count);
    CHECK(second->summary.time_s == first->summary.time_s);
    CHECK(memcmp(pod_simulated_link_bytes(arena, first), pod_simulated_link_bytes(arena, second),
                 setup.topology->network->link_count * sizeof(int64_t)) == 0);
    const pod_collective_instances *all = &second->executable->collectives.all;
    for (int i = 0; i < all->count; i++)
        CHECK(all->items[i]->selection->schedule->stage_count > 0);
}

static const pod_profile *run_after(const pod_executable *earlier, const pod_program *program,
                                    const char *setting)
{
    pod_experiment experiment = setup_with(setting);
    experiment.program = program;
    experiment.earlier = earlier;
    experiment.compile.devices = (const int[CHIPS]){0, 1, 3, 2};
    experiment.compile.device_count = CHIPS;
    pod_profile *profile;
    REQUIRE_OK(pod_experiment_run(arena, &experiment, &profile, &(pod_strings){0}, &err));
    return profile;
}

static void a_compiled_program_serves_other_links_but_not_other_chips(void)
{
    pod_model_job job = data_parallel_job();
    const pod_program *program;
    REQUIRE_OK(pod_model_job_build(arena, &job, job.mesh, &(pod_model_step){0}, &program, &err));
    const pod_profile *first = run_after(NULL, program, NULL);
    const char *const settings[] = {"ici.link_gbytes_per_s=5", "chip.hbm_gib=1",
                                    "compiler.combined_mib=0"};
    for (int i = 0; i < POD_COUNT(settings); i++) {
        test_context("%s", settings[i]);
        const pod_profile *after = run_after(first->executable, program, settings[i]);
        CHECK_EQUAL(after->executable->fusions == first->executable->fusions, i == 0);
        CHECK(after->summary.time_s == run_after(NULL, program, settings[i])->summary.time_s);
        CHECK(i > 0 || after->summary.time_s > first->summary.time_s);
    }
}

TEST_MAIN(TEST(plans_choose_each_schedule_once_on_any_threads),
          TEST(a_program_that_is_compiled_again_has_whole_schedules),
          TEST(a_compiled_program_serves_other_links_but_not_other_chips),
          TEST(metrics_follow_from_the_profile), TEST(each_remedy_on_the_same_pod_fits),
          TEST(plans_keep_what_is_held_and_time_as_they_do_alone))
