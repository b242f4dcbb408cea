/* The least Vulkan 1.3 that draws one triangle without a window. Any failure ends the program. */
#ifndef RENDERER_H
#define RENDERER_H

#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

enum { SIDE = 256 };
static const VkFormat FORMAT = VK_FORMAT_R8G8B8A8_UNORM;
static const VkImageSubresourceRange WHOLE_IMAGE = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

typedef struct {
    VkPhysicalDevice gpu;
    VkDevice device;
    VkQueue queue;
    VkCommandBuffer commands;
    VkPipelineLayout layout;
    VkImage image;
    VkImageView view;
    VkBuffer readback;
    void *pixels;
} Renderer;

#define CHECK(call) require((call) >= VK_SUCCESS, #call " failed")

static void require(int condition, const char *message) {
    if (condition) return;
    fprintf(stderr, "%s\n", message);
    exit(1);
}

static void open_device(Renderer *r) {
    VkApplicationInfo application = {.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instance_info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance;
    CHECK(vkCreateInstance(&instance_info, NULL, &instance));
    uint32_t count = 1;
    CHECK(vkEnumeratePhysicalDevices(instance, &count, &r->gpu));
    require(count > 0, "there is no Vulkan device");

    VkQueueFamilyProperties families[16];
    uint32_t family = 0;
    count = 16;
    vkGetPhysicalDeviceQueueFamilyProperties(r->gpu, &count, families);
    while (family < count && !(families[family].queueFlags & VK_QUEUE_GRAPHICS_BIT)) family++;
    require(family < count, "the Vulkan device cannot draw");

    VkDeviceQueueCreateInfo queue = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
        .queueFamilyIndex = family, .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkPhysicalDeviceVulkan13Features features = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, .dynamicRendering = VK_TRUE};
    VkDeviceCreateInfo device = {
        .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, .pNext = &features, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue};
    CHECK(vkCreateDevice(r->gpu, &device, NULL, &r->device));
    vkGetDeviceQueue(r->device, family, 0, &r->queue);

    VkCommandPoolCreateInfo pool = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
        .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, .queueFamilyIndex = family};
    VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandBufferCount = 1};
    CHECK(vkCreateCommandPool(r->device, &pool, NULL, &commands.commandPool));
    CHECK(vkAllocateCommandBuffers(r->device, &commands, &r->commands));
}

static VkDeviceMemory allocate(Renderer *r, VkMemoryRequirements needs, VkMemoryPropertyFlags wanted) {
    VkPhysicalDeviceMemoryProperties offer;
    vkGetPhysicalDeviceMemoryProperties(r->gpu, &offer);
    uint32_t type = 0;
    while (type < offer.memoryTypeCount && !(needs.memoryTypeBits >> type & 1 && (offer.memoryTypes[type].propertyFlags & wanted) == wanted))
        type++;
    require(type < offer.memoryTypeCount, "the Vulkan device has no suitable memory");
    VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = needs.size, .memoryTypeIndex = type};
    VkDeviceMemory memory;
    CHECK(vkAllocateMemory(r->device, &info, NULL, &memory));
    return memory;
}

static void start_renderer(Renderer *r) {
    open_device(r);
    VkMemoryRequirements needs;

    VkImageCreateInfo image = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO, .imageType = VK_IMAGE_TYPE_2D, .format = FORMAT,
        .extent = {SIDE, SIDE, 1}, .mipLevels = 1, .arrayLayers = 1, .samples = VK_SAMPLE_COUNT_1_BIT,
        .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
    CHECK(vkCreateImage(r->device, &image, NULL, &r->image));
    vkGetImageMemoryRequirements(r->device, r->image, &needs);
    CHECK(vkBindImageMemory(r->device, r->image, allocate(r, needs, 0), 0));
    VkImageViewCreateInfo view = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
        .image = r->image, .viewType = VK_IMAGE_VIEW_TYPE_2D, .format = FORMAT, .subresourceRange = WHOLE_IMAGE};
    CHECK(vkCreateImageView(r->device, &view, NULL, &r->view));

    VkBufferCreateInfo buffer = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = 4 * SIDE * SIDE, .usage = VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    CHECK(vkCreateBuffer(r->device, &buffer, NULL, &r->readback));
    vkGetBufferMemoryRequirements(r->device, r->readback, &needs);
    VkDeviceMemory memory = allocate(r, needs, VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT);
    CHECK(vkBindBufferMemory(r->device, r->readback, memory, 0));
    CHECK(vkMapMemory(r->device, memory, 0, VK_WHOLE_SIZE, 0, &r->pixels));

    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO};
    CHECK(vkCreatePipelineLayout(r->device, &layout, NULL, &r->layout));
}

static VkPipelineShaderStageCreateInfo load_stage(Renderer *r, VkShaderStageFlagBits kind, const uint32_t *code, size_t size) {
    VkShaderModuleCreateInfo module = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = code};
    VkPipelineShaderStageCreateInfo stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = kind, .pName = "main"};
    CHECK(vkCreateShaderModule(r->device, &module, NULL, &stage.module));
    return stage;
}

static VkPipeline make_pipeline(Renderer *r, const VkPipelineShaderStageCreateInfo stages[2]) {
    VkGraphicsPipelineCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        .pNext = &(VkPipelineRenderingCreateInfo){
            .sType = VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO, .colorAttachmentCount = 1, .pColorAttachmentFormats = &FORMAT},
        .stageCount = 2,
        .pStages = stages,
        .pVertexInputState = &(VkPipelineVertexInputStateCreateInfo){.sType = VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO},
        .pInputAssemblyState = &(VkPipelineInputAssemblyStateCreateInfo){
            .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        .pViewportState = &(VkPipelineViewportStateCreateInfo){
            .sType = VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO,
            .viewportCount = 1, .pViewports = &(VkViewport){0, 0, SIDE, SIDE, 0, 1},
            .scissorCount = 1, .pScissors = &(VkRect2D){{0, 0}, {SIDE, SIDE}}},
        .pRasterizationState = &(VkPipelineRasterizationStateCreateInfo){
            .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1},
        .pMultisampleState = &(VkPipelineMultisampleStateCreateInfo){
            .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT},
        .pColorBlendState = &(VkPipelineColorBlendStateCreateInfo){
            .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
            .attachmentCount = 1, .pAttachments = &(VkPipelineColorBlendAttachmentState){.colorWriteMask = 0xF}},
        .layout = r->layout};
    VkPipeline pipeline;
    CHECK(vkCreateGraphicsPipelines(r->device, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    return pipeline;
}

/* Waits for all earlier commands, and takes the image to its general layout. */
static void barrier(Renderer *r, VkImageLayout from) {
    VkImageMemoryBarrier image = {
        .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
        .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT, .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
        .oldLayout = from, .newLayout = VK_IMAGE_LAYOUT_GENERAL, .image = r->image, .subresourceRange = WHOLE_IMAGE};
    vkCmdPipelineBarrier(r->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, NULL, 0, NULL, 1, &image);
}

static void record_frame(Renderer *r, VkPipeline pipeline) {
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    CHECK(vkBeginCommandBuffer(r->commands, &begin));
    barrier(r, VK_IMAGE_LAYOUT_UNDEFINED);
    VkRenderingAttachmentInfo target = {
        .sType = VK_STRUCTURE_TYPE_RENDERING_ATTACHMENT_INFO, .imageView = r->view, .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
        .loadOp = VK_ATTACHMENT_LOAD_OP_CLEAR, .storeOp = VK_ATTACHMENT_STORE_OP_STORE};
    VkRenderingInfo rendering = {
        .sType = VK_STRUCTURE_TYPE_RENDERING_INFO,
        .renderArea = {{0, 0}, {SIDE, SIDE}}, .layerCount = 1, .colorAttachmentCount = 1, .pColorAttachments = &target};
    vkCmdBeginRendering(r->commands, &rendering);
    vkCmdBindPipeline(r->commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    vkCmdDraw(r->commands, 3, 1, 0, 0);
    vkCmdEndRendering(r->commands);

    barrier(r, VK_IMAGE_LAYOUT_GENERAL);
    VkBufferImageCopy region = {.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {SIDE, SIDE, 1}};
    vkCmdCopyImageToBuffer(r->commands, r->image, VK_IMAGE_LAYOUT_GENERAL, r->readback, 1, &region);
    VkMemoryBarrier to_host = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER, .srcAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT, .dstAccessMask = VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(r->commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0, NULL, 0, NULL);
    CHECK(vkEndCommandBuffer(r->commands));
}

/* Draws with a new pipeline, and returns the pixels, which last until the next call. */
static const uint8_t *render(Renderer *r, const uint32_t *vertex, size_t vertex_size, const uint32_t *fragment, size_t fragment_size) {
    VkPipelineShaderStageCreateInfo stages[2] = {
        load_stage(r, VK_SHADER_STAGE_VERTEX_BIT, vertex, vertex_size),
        load_stage(r, VK_SHADER_STAGE_FRAGMENT_BIT, fragment, fragment_size)};
    VkPipeline pipeline = make_pipeline(r, stages);
    record_frame(r, pipeline);
    VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &r->commands};
    CHECK(vkQueueSubmit(r->queue, 1, &submit, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(r->queue));
    vkDestroyPipeline(r->device, pipeline, NULL);
    for (int i = 0; i < 2; i++) vkDestroyShaderModule(r->device, stages[i].module, NULL);
    return r->pixels;
}

#endif
