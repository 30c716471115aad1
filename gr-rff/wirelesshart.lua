-- The WirelessHART data link (IEC 62591), inside 802.15.4 data frames.
-- SPDX-License-Identifier: GPL-3.0-or-later

local whart = Proto("whart", "WirelessHART DLPDU")

local ACK, ADVERTISE, KEEP_ALIVE, DISCONNECT, DATA = 0, 1, 2, 3, 7
local MIC_BYTES = 4
local types = {
    [ACK] = "ACK", [ADVERTISE] = "Advertise", [KEEP_ALIVE] = "Keep-alive",
    [DISCONNECT] = "Disconnect", [DATA] = "Data",
}
local priorities = { [0] = "Alarm", [1] = "Normal", [2] = "Process data", [3] = "Command" }

local f = {}
f.type = ProtoField.uint8("whart.type", "Type", base.DEC, types, 0x07)
f.key = ProtoField.uint8("whart.key", "Key", base.DEC, { [0] = "Well-known", [1] = "Network" }, 0x08)
f.priority = ProtoField.uint8("whart.priority", "Priority", base.DEC, priorities, 0x30)
f.response = ProtoField.uint8("whart.response", "Response code")
f.correction = ProtoField.int16("whart.correction", "Clock correction (us)")
f.asn = ProtoField.uint64("whart.asn", "Absolute slot number")
f.join_control = ProtoField.uint8("whart.join_control", "Join control", base.HEX)
f.channel_map = ProtoField.uint16("whart.channel_map", "Channel map (bit 0 is channel 11)", base.HEX)
f.graph = ProtoField.uint16("whart.graph", "Graph ID")
f.superframe = ProtoField.uint8("whart.superframe", "Superframe")
f.slots = ProtoField.uint16("whart.slots", "Slots")
f.link_slot = ProtoField.uint16("whart.link_slot", "Link in slot")
f.link_offset = ProtoField.uint8("whart.link_offset", "Channel offset", base.DEC, nil, 0x3f)
f.ttl = ProtoField.uint8("whart.ttl", "Time to live")
f.asn_low = ProtoField.uint16("whart.asn_low", "Slot number, low 16 bits")
f.destination = ProtoField.bytes("whart.destination", "Final destination")
f.origin = ProtoField.bytes("whart.origin", "Original source")
f.content = ProtoField.bytes("whart.content", "Further fields and encrypted content")
f.mic = ProtoField.bytes("whart.mic", "MIC")

whart.fields = f

-- Each reader calls add(field, at, size) and says whether the lengths add up. Byte 0 is the
-- specifier, and `stop` is where the MIC begins.
local readers = {}

readers[ACK] = function(_, stop, add)
    if stop ~= 4 then return false end
    add(f.response, 1, 1)
    add(f.correction, 2, 2)
    return true
end

readers[KEEP_ALIVE] = function(_, stop) return stop == 1 end
readers[DISCONNECT] = readers[KEEP_ALIVE]

readers[ADVERTISE] = function(tvb, stop, add)
    local at = 13
    if stop < at then return false end
    add(f.asn, 1, 5)
    add(f.join_control, 6, 1)
    add(f.channel_map, 8, 2)
    add(f.graph, 10, 2)
    for _ = 1, tvb(12, 1):uint() do
        if at + 4 > stop then return false end
        local links = tvb(at + 3, 1):uint()
        add(f.superframe, at, 1)
        add(f.slots, at + 1, 2)
        at = at + 4
        for _ = 1, links do
            add(f.link_slot, at, 2)
            add(f.link_offset, at + 2, 1)
            at = at + 3
        end
    end
    return at == stop
end

readers[DATA] = function(tvb, stop, add)
    local destination_bytes = 2 + 6 * tvb(1, 1):bitfield(0, 1)
    local origin_bytes = 2 + 6 * tvb(1, 1):bitfield(1, 1)
    local content_at = 7 + destination_bytes + origin_bytes
    if content_at > stop then return false end
    add(f.ttl, 2, 1)
    add(f.asn_low, 3, 2)
    add(f.graph, 5, 2)
    add(f.destination, 7, destination_bytes)
    add(f.origin, 7 + destination_bytes, origin_bytes)
    if content_at < stop then add(f.content, content_at, stop - content_at) end
    return true
end

local frame_control = Field.new("wpan.fcf")
local controls = { [0x8841] = true, [0x8c41] = true, [0xc841] = true, [0xcc41] = true }

local function dissect(tvb, pinfo, root)
    local stop = tvb:len() - MIC_BYTES
    local control = frame_control()
    if stop < 1 or tvb(0, 1):bitfield(0, 2) ~= 0 or not (control and controls[control.value]) then
        return false
    end
    local kind = tvb(0, 1):bitfield(5, 3)
    local read = readers[kind]
    -- Zigbee broadcasts begin the same way, so nothing is shown until the lengths agree.
    if not read or not read(tvb, stop, function() end) then return false end

    local tree = root:add(whart, tvb())
    for _, field in ipairs({ f.type, f.key, f.priority }) do tree:add(field, tvb(0, 1)) end
    read(tvb, stop, function(field, at, size)
        local add = rawequal(field, f.channel_map) and tree.add_le or tree.add
        add(tree, field, tvb(at, size))
    end)
    tree:add(f.mic, tvb(stop, MIC_BYTES))
    pinfo.cols.protocol = "WirelessHART"
    pinfo.cols.info = types[kind]
    return true
end

whart:register_heuristic("wpan", dissect)
