#include "collectives/listing.h"

static int slot_of(const pod_listing *listing, int step, int device)
{
    return step * listing->device_count + device;
}

/* A counting sort, so the messages of one sender in one step stay in the order of the list. */
static void index_messages(pod_arena *arena, pod_listing *listing)
{
    int slot_count = slot_of(listing, listing->step_count, 0);
    int *first = listing->first_sent = POD_NEW(arena, int, slot_count + 2);
    listing->expected_counts = POD_NEW(arena, int, slot_count);
    listing->order = POD_NEW(arena, int, listing->message_count);
    for (int i = 0; i < listing->message_count; i++) {
        const pod_listed_message *message = &listing->messages[i];
        first[slot_of(listing, message->step, message->from_device) + 2]++;
        listing->expected_counts[slot_of(listing, message->step, message->to_device)]++;
        listing->flows += pod_max(message->link_count, 1);
    }
    for (int slot = 0; slot < slot_count; slot++)
        first[slot + 2] += first[slot + 1];
    for (int i = 0; i < listing->message_count; i++) {
        const pod_listed_message *message = &listing->messages[i];
        listing->order[first[slot_of(listing, message->step, message->from_device) + 1]++] = i;
    }
}

void pod_add_listed_phase(pod_arena *arena, const pod_network *network, pod_channel *channel,
                          pod_listing listing)
{
    static const pod_pattern no_pattern = {.symmetry = POD_SYMMETRY_NONE};
    listing.device_count = network->device_count;
    index_messages(arena, &listing);
    channel->phases[channel->phase_count++] =
        (pod_phase){.pattern = &no_pattern,
                    .listing = pod_arena_copy(arena, &listing, 1, sizeof listing),
                    .row = {.length = channel->grid->size},
                    .step_count = listing.step_count};
}

/* Messages to one receiver are the paths of a single transfer, which the sender starts once. */
static int count_receivers(pod_send_list *sends)
{
    int count = 0;
    for (int i = 0; i < sends->sent_count; i++)
        sends->partners[sends->sent[i].to_device] = 0;
    for (int i = 0; i < sends->sent_count; i++)
        count += sends->partners[sends->sent[i].to_device]++ == 0;
    return count;
}

void pod_listing_fill(const pod_listing *listing, int step, int device, pod_send_list *sends)
{
    int slot = slot_of(listing, step, device), first = listing->first_sent[slot];
    sends->sent_count = listing->first_sent[slot + 1] - first;
    sends->expected_count = listing->expected_counts[slot];
    if (sends->sent_count > sends->capacity) {
        sends->capacity = 2 * sends->sent_count;
        sends->sent = POD_NEW(sends->arena, pod_message, sends->capacity);
    }
    for (int i = 0; i < sends->sent_count; i++) {
        const pod_listed_message *listed = &listing->messages[listing->order[first + i]];
        sends->sent[i] = (pod_message){.to_device = listed->to_device,
                                       .link_count = listed->link_count,
                                       .bytes = listed->bytes,
                                       .listed = listed};
        if (listed->link_count > 0)
            sends->sent[i].links = &listing->links[listed->first_link];
    }
    sends->receiver_count = count_receivers(sends);
}

pod_action pod_listed_action(pod_collective_kind kind)
{
    if (kind == POD_ALL_TO_ALL)
        return POD_EXCHANGE;
    return kind == POD_ALL_REDUCE || kind == POD_REDUCE_SCATTER ? POD_REDUCE : POD_GATHER;
}
